package openstack

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// How long a cloud may fail before a piece of work is given up.
const (
	planningPatience = 15 * time.Second
	workingPatience  = 2 * time.Minute
)

// errNotYet marks a state that is expected to pass.
var errNotYet = errors.New("not yet")

// answerIn finds the cloud's own answer in an error.
func answerIn(err error) (gophercloud.ErrUnexpectedResponseCode, bool) {
	if again, is := errors.AsType[*gophercloud.ErrErrorAfterReauthentication](err); is {
		return answerIn(again.ErrOriginal)
	}
	if login, is := errors.AsType[*gophercloud.ErrUnableToReauthenticate](err); is {
		return answerIn(login.ErrReauth)
	}
	return errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
}

func hasStatus(err error, statuses ...int) bool {
	answer, isAnswer := answerIn(err)
	return isAnswer && slices.Contains(statuses, answer.Actual)
}

// isRefusal reports whether the cloud has certainly not done what it was asked.
func isRefusal(err error) bool {
	answer, isAnswer := answerIn(err)
	return isAnswer && answer.Actual < http.StatusInternalServerError
}

// mayPass reports whether the same call could succeed later.
func mayPass(err error) bool {
	if answer, isAnswer := answerIn(err); isAnswer {
		// A conflict is a resource that is busy, unless Neutron means its quota by it.
		isBusy := answer.Actual == http.StatusConflict && !strings.Contains(string(answer.Body), "OverQuota")
		return isBusy || answer.Actual == http.StatusTooManyRequests || answer.Actual >= http.StatusInternalServerError
	}
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isSilence := errors.AsType[*url.Error](err)
	_, cannotLogIn := errors.AsType[*gophercloud.ErrUnableToReauthenticate](err)
	_, brokeOffAfterLogin := errors.AsType[*gophercloud.ErrErrorAfterReauthentication](err)
	return isSilence && !isUntrusted || cannotLogIn || brokeOffAfterLogin || errors.Is(err, io.ErrUnexpectedEOF)
}

// ignoreMissing is for a deletion.
func ignoreMissing(err error) error {
	if hasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// explain puts an error in the cloud's own words. An answer in another form is not shown, as it may be from any server.
func explain(err error) string {
	answer, isAnswer := answerIn(err)
	if !isAnswer {
		return strings.TrimSuffix(err.Error(), ": "+errNotYet.Error())
	}
	var faults map[string]struct {
		Message string `json:"message"`
	}
	_ = json.Unmarshal(answer.Body, &faults)
	said := http.StatusText(answer.Actual)
	for _, fault := range faults {
		said = cmp.Or(fault.Message, said)
	}
	// Every call's error begins with what it was doing.
	what, _, _ := strings.Cut(err.Error(), ": ")
	return fmt.Sprintf("%s: %s (HTTP %d)", what, wire.Abridge(strings.Join(strings.Fields(said), " "), 500), answer.Actual)
}

// patiently repeats some work, which must be safe to repeat, while its failure may pass. The limit counts from the first failure.
func (p *Provider) patiently(ctx context.Context, project, name string, limit time.Duration, work func(*session) error) error {
	const firstPause, longestPause = 200 * time.Millisecond, 5 * time.Second
	var deadline time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		s, err := p.session(ctx, project, name)
		if err == nil {
			err = work(s)
		}
		deadline = cmp.Or(deadline, time.Now().Add(limit))
		next := max(pause, retryAfter(err))
		if !mayPass(err) || time.Now().Add(next).After(deadline) || !wait.Sleep(ctx, next) {
			return err
		}
	}
}

func retryAfter(err error) time.Duration {
	answer, _ := answerIn(err)
	seconds, _ := strconv.Atoi(answer.ResponseHeader.Get("Retry-After"))
	return time.Duration(seconds) * time.Second
}

// poll asks until a state is no longer errNotYet, less often the longer that takes.
func poll(ctx context.Context, limit time.Duration, ask func() error) error {
	const shortest, longest = 200 * time.Millisecond, 5 * time.Second
	began := time.Now()
	for {
		err := ask()
		if !errors.Is(err, errNotYet) {
			return err
		}
		if time.Since(began) > limit {
			return fmt.Errorf("after %s, %s", limit, explain(err))
		}
		if !wait.Sleep(ctx, min(max(time.Since(began)/10, shortest), longest)) {
			return ctx.Err()
		}
	}
}

// plain makes an error fit to be shown, and keeps the marks that the engine acts on.
func plain(name string, err error) error {
	_, isBoot := errors.AsType[*provider.BootError](err)
	if err == nil || isBoot || errors.Is(err, provider.ErrRetry) || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("cloud %s: %s", name, explain(err))
}

// asProblem is plain for a plan, which a cloud that cannot be asked refuses.
func asProblem(name string, err error) error {
	if _, isProblem := problem.From(err); err == nil || isProblem || errors.Is(err, provider.ErrRetry) || errors.Is(err, context.Canceled) {
		return err
	}
	return problem.List{{Path: settingsPath + "cloud", Cause: plain(name, err).Error(), Fix: "see `caravan cloud check " + name + "`"}}
}

// all reads every page of a list.
func all[T any](ctx context.Context, what string, pager pagination.Pager, extract func(pagination.Page) ([]T, error)) (items []T, _ error) {
	err := pager.EachPage(ctx, func(_ context.Context, page pagination.Page) (bool, error) {
		more, err := extract(page)
		items = append(items, more...)
		return true, err
	})
	return items, doing("listing the "+what, err)
}

// doing says what an error has happened in.
func doing(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}
