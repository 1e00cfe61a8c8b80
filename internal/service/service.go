// Package service is what a caller may ask of Caravan, and who may ask it. It knows neither HTTP nor Temporal.
// The API and the reactor's actions call it, and hold no rules of their own.
package service

import (
	"caravan/internal/control/keystone"
	"caravan/internal/engine"
	"caravan/internal/engine/backups"
	"caravan/internal/engine/reactors"
	"caravan/internal/engine/templates"
	"caravan/internal/engine/trials"
	"caravan/internal/image"
	"caravan/internal/plugin"
	"caravan/internal/provider/openstack"
	"caravan/internal/provider/ssh"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Dependencies are what the parts are built from.
type Dependencies struct {
	Store   *store.Store
	Engine  *engine.Engine
	Library *templates.Library
	Plugins *plugin.Registry
	// Files holds the data of images and snapshots.
	Files image.Files
	// Pool logs in to the users' hosts.
	Pool *ssh.Provider
	// OpenStack calls their clouds.
	OpenStack *openstack.Provider
	// Reactors needs Changes, which is why that part is built first and handed in.
	Reactors *reactors.Reactors
	Changes  *Changes
	Jobs     *Jobs
	Trials   *trials.Trials
	Syncs    SyncWorkflows
	Backups  backups.Workflows
	// Keystone is nil unless its tokens are taken.
	Keystone *keystone.Client
	// UI shows the clusters' workflows.
	UI wire.WebUI
}

// Service holds a part for each subject.
type Service struct {
	Tokens    *Tokens
	Sessions  *Sessions
	Audit     *Audit
	Applier   *Applier
	Clusters  *Clusters
	Changes   *Changes
	Templates *Templates
	Syncs     *Syncs
	Scripts   *Scripts
	Plugins   *Plugins
	Flavors   *Flavors
	Hosts     *Hosts
	Clouds    *Clouds
	Images    *Images
	Volumes   *Volumes
	Keys      *Keys
	Reactor   *Reactor

	Notifications *Notifications
	Backups       *Backups
	Secrets       *Secrets
	Rotations     *Rotations
	Jobs          *Jobs
	JobLibrary    *JobLibrary
}

// New builds the parts.
func New(d Dependencies) Service {
	parts := d.Engine
	return Service{
		Tokens:   &Tokens{store: d.Store, keystone: d.Keystone},
		Sessions: &Sessions{store: d.Store},
		Audit:    &Audit{store: d.Store},
		Applier: &Applier{
			store: d.Store, library: d.Library, views: parts.Views, drafts: parts.Drafts, changes: d.Changes, notifier: parts.Notifier,
		},
		Clusters: &Clusters{
			store: d.Store, views: parts.Views, fleets: parts.Fleets, notes: parts.Notes, watcher: parts.Watcher, library: d.Library,
		},
		Changes:   d.Changes,
		Templates: &Templates{library: d.Library},
		Syncs:     &Syncs{store: d.Store, library: d.Library, workflows: d.Syncs, ui: d.UI},
		Scripts:   &Scripts{store: d.Store, views: parts.Views},
		Plugins:   &Plugins{store: d.Store, registry: d.Plugins},
		Flavors:   &Flavors{store: d.Store},
		Hosts:     &Hosts{store: d.Store, pool: d.Pool, plugins: d.Plugins},
		Clouds:    &Clouds{store: d.Store, provider: d.OpenStack},
		Images:    &Images{store: d.Store, images: parts.Images, files: d.Files},
		Volumes:   &Volumes{store: d.Store, volumes: parts.Volumes, images: parts.Images},
		Backups:   &Backups{store: d.Store, backups: parts.Backups, trials: d.Trials, workflows: d.Backups, ui: d.UI},
		Keys:      &Keys{store: d.Store, keys: parts.Keys},
		Reactor:   &Reactor{store: d.Store, reactors: d.Reactors, bus: parts.Bus, ui: d.UI},

		Notifications: &Notifications{notifier: parts.Notifier, ui: d.UI},
		Jobs:          d.Jobs,
		JobLibrary:    &JobLibrary{store: d.Store, library: parts.JobLibrary},
		Secrets:       &Secrets{store: d.Store},
		Rotations:     &Rotations{key: parts.Rekey, authorities: parts.Authorities},
	}
}
