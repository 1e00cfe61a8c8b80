package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"caravan/internal/control/config"
	"caravan/internal/control/home"
	"caravan/internal/control/keyfile"
	"caravan/internal/problem"
	"caravan/internal/sys/durable"
)

// installation is where a worker runs, and with which settings.
type installation struct {
	home     home.Home
	settings config.Config
	ports    home.Ports
}

func (in installation) secretKeyFile() keyfile.File {
	return keyfile.File(cmp.Or(in.settings.SecretKeyFile, in.home.Path(home.SecretKey)))
}
func (in installation) tokenFile() string {
	return cmp.Or(in.settings.AdminTokenFile, in.home.Path(home.TokenFile))
}
func (in installation) pluginsDir() string {
	return cmp.Or(in.settings.PluginsDirectory, in.home.Path(home.PluginsDir))
}
func (in installation) apiListen() string { return cmp.Or(in.settings.API.Listen, in.ports.API()) }
func (in installation) agentsListen() string {
	return cmp.Or(in.settings.Agents.Listen, in.ports.Agents())
}

// advertisedAgents is where other machines reach the agents' gateway.
func (in installation) advertisedAgents() string {
	return cmp.Or(in.settings.Agents.Advertise, in.agentsListen())
}

// localURL is where this machine reaches this worker's API.
func (in installation) localURL() string {
	address := in.apiListen()
	if config.Wildcard(address) {
		_, port, _ := net.SplitHostPort(address)
		address = net.JoinHostPort("localhost", port)
	}
	if in.settings.API.Secure() {
		return "https://" + address
	}
	return "http://" + address
}

func (in installation) lock(ctx context.Context) (io.Closer, error) {
	// A worker that has just been killed holds the lock for a moment more.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	lock, err := durable.Lock(ctx, in.home.Path(home.LockFile))
	if errors.Is(err, durable.ErrLocked) {
		err = fmt.Errorf("another worker is using %s; stop it with `caravan down`", in.home)
	}
	return lock, err
}

// checkState keeps a home from serving two control planes for the same nodes, or half of one.
func (in installation) checkState() error {
	embedded := in.settings.Embedded()
	moved := in.home.Has(home.MovedFile)
	switch {
	case in.home.Has(home.RestoringDir):
		return problem.New("a restore into "+string(in.home)+" was cut short", "run `caravan restore` again")
	case embedded && moved:
		return problem.New("the control plane of "+string(in.home)+" has moved to PostgreSQL",
			"use the settings that it moved with; to go back to the state before, stop all workers and delete "+
				in.home.Path(home.MovedFile))
	case !embedded && !moved && in.home.Has(home.Database):
		return problem.New(string(in.home)+" holds an embedded control plane, and database.url is set",
			"move it there with `caravan migrate`, or use another CARAVAN_HOME")
	}
	return nil
}
