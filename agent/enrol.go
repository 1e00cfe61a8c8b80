package agent

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/sys/wait"
)

// enrol trusts the CA that the token names, or after a rotation the one that the node has been given since.
func (u *uplink) enrol(ctx context.Context, tokenText string) error {
	token, err := protocol.ParseToken(tokenText)
	if err != nil {
		return err
	}
	if u.identity.credentials.Load() != nil {
		token.CADigest = u.identity.caDigest()
	}
	anonymous := &uplink{stateDir: u.stateDir, address: u.address, identity: u.identity}
	anonymous.dialWith(pinnedConfig(token.CADigest))
	defer anonymous.client.Load().CloseIdleConnections()
	const firstPause, longestPause = 100 * time.Millisecond, time.Second
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := anonymous.certify(ctx, protocol.RouteEnrol, tokenText)
		if err == nil || errors.Is(err, errRefused) {
			return err
		}
		if !wait.Sleep(ctx, pause) {
			return err
		}
		slog.Warn("cannot enrol yet", "error", err)
	}
}

func (u *uplink) certify(ctx context.Context, route, token string) error {
	csr, err := u.identity.signingRequest()
	if err != nil {
		return err
	}
	request := protocol.CertificateRequest{Token: token, CSR: csr, Address: u.address, Level: protocol.Level}
	var reply protocol.CertificateReply
	if err := u.post(ctx, route, request, &reply); err != nil {
		return err
	}
	return u.identity.take(reply)
}

// renew falls back on the token once the certificate has expired, as after a long time switched off.
// The token is good only together with the key that first used it.
func (u *uplink) renew(ctx context.Context) error {
	u.renewing.Lock()
	defer u.renewing.Unlock()
	defer func() { u.dialWith(u.identity.clientConfig()) }()
	if time.Now().Before(u.identity.certificate().Leaf.NotAfter) {
		return u.certify(ctx, protocol.RouteRenew, "")
	}
	config, err := readConfig(u.stateDir)
	if err != nil {
		return err
	}
	return u.enrol(ctx, config.Token)
}

// postEvents renews the certificate when a worker's reply asks for that.
func (u *uplink) postEvents(ctx context.Context, route string, request, reply any) error {
	err := u.post(ctx, route, request, reply)
	if said, isReply := reply.(*protocol.EventsReply); err != nil || !isReply || !said.Renew {
		return err
	}
	if err := u.renew(ctx); err != nil {
		slog.Warn("cannot get a certificate of the new CA yet", "error", err)
	}
	return nil
}
