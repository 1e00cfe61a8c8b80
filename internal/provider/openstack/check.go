package openstack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"

	"caravan/internal/cluster/cloud"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// LogIn tries a cloud that is not stored yet, and returns the id of the project that it leads to.
func (p *Provider) LogIn(ctx context.Context, access cloud.Access) (string, error) {
	s, err := logIn(ctx, access)
	if err == nil {
		_, err = s.nova()
	}
	if err != nil {
		return "", problem.New(explain(err), "check the address, the region, the login and the CA")
	}
	return s.projectID, nil
}

// Check tries what a cluster needs of a cloud, and looks for what Caravan has made there and no cluster owns.
func (p *Provider) Check(ctx context.Context, record cloud.Cloud, asked wire.CloudQuestion) (report wire.CloudReport) {
	report.Name = record.Name
	add := func(name, detail string, err error) {
		check := plugin.Check{Name: name, Status: plugin.Green, Detail: detail}
		if err != nil {
			check.Status, check.Detail = plugin.Red, explain(err)
		}
		report.Checks = append(report.Checks, check)
	}
	defer func() { report.Status = plugin.Worst(report.Checks) }()
	access, err := p.Store.CloudAccess(ctx, record.Project, record.Name)
	var s *session
	if err == nil {
		s, err = logIn(ctx, access)
	}
	add("login", "it leads to the project "+record.ProjectID, err)
	if err == nil {
		found, err := s.images(ctx, images.ListOpts{})
		detail, err := describeItems("image", found, asked.Image, err)
		add("image", detail, err)
		found, err = s.networks(ctx)
		detail, err = describeItems("network", found, asked.Network, err)
		add("network", detail, err)
		report.Checks = append(report.Checks, s.quotaCheck(ctx))
		report.Strays, err = p.strays(ctx, s)
		report.Checks = append(report.Checks, straysCheck(report.Strays, err))
	}
	claims, err := p.Store.ClaimsIn(ctx, record.Project, record.Name)
	report.Checks = append(report.Checks, leavingCheck(claims, err))
	add("workers", "servers are told to call "+p.Server, p.checkServer())
	return report
}

func describeItems(kind string, found []item, reference string, err error) (string, error) {
	switch {
	case err != nil:
		return "", err
	case reference != "":
		one, err := pick(kind, found, reference)
		return one.name + " has the id " + one.id, err
	case len(found) == 0:
		return "", errors.New("the project has no " + kind)
	}
	var names []string
	for _, one := range found {
		names = append(names, one.name)
	}
	slices.Sort(names)
	return wire.Abridge(strings.Join(names, ", "), 200), nil
}

func isMissingService(err error) bool {
	_, isMissing := errors.AsType[*gophercloud.ErrEndpointNotFound](err)
	return isMissing
}

func (s *session) quotaCheck(ctx context.Context) plugin.Check {
	check := plugin.Check{Name: "quota", Status: plugin.Green}
	readers := []quotaReader{s.computeQuotas, s.networkQuotas}
	if _, err := s.cinder(); !isMissingService(err) {
		readers = append(readers, s.volumeQuotas)
	}
	found, err := readQuotas(ctx, readers...)
	if err != nil {
		return plugin.Check{Name: check.Name, Status: plugin.Red, Detail: explain(err)}
	}
	var room []string
	for _, q := range found {
		if q.limit >= 0 && q.of != ofMembers {
			room = append(room, fmt.Sprintf("%d %s", max(q.limit-q.used, 0), q.of))
		}
		if !q.holds(1) && slices.Contains([]string{ofServers, ofCores, ofMemory, ofPorts}, q.of) {
			check.Status = plugin.Yellow
		}
	}
	check.Detail = "there is room for " + strings.Join(room, ", ")
	if len(room) == 0 {
		check.Detail = "there is no limit"
	}
	return check
}

func straysCheck(strays []wire.Stray, err error) plugin.Check {
	check := plugin.Check{Name: "strays", Status: plugin.Green, Detail: "all that has Caravan's marks is a cluster's"}
	if err != nil {
		check.Status, check.Detail = plugin.Red, explain(err)
	} else if len(strays) > 0 {
		check.Status = plugin.Yellow
		check.Detail = wire.Plural(len(strays), "thing") + " with Caravan's marks, and of no cluster here; another control plane may own them"
	}
	return check
}

func leavingCheck(claims []store.Claim, err error) plugin.Check {
	var leaving []string
	for _, claim := range claims {
		if claim.IsReleased() && !claim.IsGone {
			leaving = append(leaving, claim.Kind+" "+claim.ID)
		}
	}
	slices.Sort(leaving)
	check := plugin.Check{Name: "removals", Status: plugin.Green, Detail: "none is pending"}
	if err != nil {
		check.Status, check.Detail = plugin.Red, err.Error()
	} else if len(leaving) > 0 {
		check.Status, check.Detail = plugin.Yellow, "Caravan keeps trying to remove "+wire.Abridge(strings.Join(leaving, ", "), 1000)
	}
	return check
}
