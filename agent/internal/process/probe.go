package process

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"caravan/agent/protocol"
)

const (
	maxAnswerBytes      = 1 << 20
	defaultProbeTimeout = 2 * time.Second
)

// Probe tries a probe once and returns its answer.
func (h Host) Probe(ctx context.Context, probe protocol.Probe) (answer string, err error) {
	expected, err := regexp.Compile(probe.Expect)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, protocol.Duration(probe.TimeoutSeconds, defaultProbeTimeout))
	defer cancel()
	switch {
	case probe.HTTP != "":
		answer, err = h.probeHTTP(ctx, probe)
	case probe.TCP != "":
		answer, err = probeTCP(ctx, probe, expected)
	case len(probe.Exec) > 0:
		answer, err = h.probeExec(ctx, probe)
	default:
		err = errors.New("the probe names nothing to try")
	}
	if err == nil && !expected.MatchString(answer) {
		err = errors.New("unexpected answer")
	}
	if err == nil {
		return probe.Kept(answer)
	}
	if summary := strings.Join(strings.Fields(answer), " "); summary != "" {
		err = fmt.Errorf("%w: %.200s", err, summary)
	}
	return answer, err
}

func (h Host) probeHTTP(ctx context.Context, probe protocol.Probe) (string, error) {
	transport := &http.Transport{DisableKeepAlives: true}
	if probe.TLS != nil {
		config, err := h.loadTLS(*probe.TLS)
		if err != nil {
			return "", err
		}
		transport.TLSClientConfig = config
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, probe.HTTP, nil)
	if err != nil {
		return "", err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("%s: %w", probe.HTTP, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	statusPasses := probe.AnyStatus || response.StatusCode/100 == 2
	if err == nil && !statusPasses {
		err = fmt.Errorf("%s answers %s", probe.HTTP, response.Status)
	}
	return string(body), err
}

func (h Host) loadTLS(files protocol.ProbeTLS) (*tls.Config, error) {
	certificate, certificateErr := h.Account().ReadFile(files.Cert, maxAnswerBytes)
	key, keyErr := h.Account().ReadFile(files.Key, maxAnswerBytes)
	ca, caErr := h.Account().ReadFile(files.CA, maxAnswerBytes)
	if err := errors.Join(certificateErr, keyErr, caErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots}, nil
}

func probeTCP(ctx context.Context, probe protocol.Probe, expected *regexp.Regexp) (string, error) {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", probe.TCP)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	stopWatching := context.AfterFunc(ctx, func() { _ = connection.Close() })
	defer stopWatching()
	if _, err := io.WriteString(connection, probe.Send); err != nil {
		return "", err
	}
	var answer []byte
	chunk := make([]byte, 4096)
	for !expected.Match(answer) && len(answer) < maxAnswerBytes {
		count, err := connection.Read(chunk)
		answer = append(answer, chunk[:count]...)
		if err != nil {
			break // what has come so far is the answer
		}
	}
	return string(answer), nil
}

func (h Host) probeExec(ctx context.Context, probe protocol.Probe) (string, error) {
	var output cappedBuffer
	cmd := h.Attached(ctx, probe.Exec, probe.Env)
	cmd.Stdout, cmd.Stderr = &output, &output
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		err = errors.New("its probe got no answer in time")
	}
	return string(output), err
}

type cappedBuffer []byte

func (b *cappedBuffer) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxAnswerBytes-len(*b))]...)
	return len(p), nil
}
