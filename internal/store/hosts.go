package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"caravan/internal/cluster/host"
)

// hostsWhere reads hosts with their claims and volumes. The condition is on the table h.
func (q Queries) hostsWhere(ctx context.Context, condition string, args ...any) ([]host.Host, error) {
	query := `SELECT h.project, h.name, h.body, h.reserved_for, h.node, h.fenced, COALESCE(v.id, '') FROM hosts h
		LEFT JOIN host_volumes v ON v.project = h.project AND v.host = h.name
		WHERE ` + condition + ` ORDER BY h.project, h.name`
	hosts := []host.Host{}
	err := q.each(ctx, query, args, func(rows *sql.Rows) error {
		var h host.Host
		var text, volume string
		if err := rows.Scan(&h.Project, &h.Name, &text, &h.ReservedFor, &h.Node, &h.Fenced, &volume); err != nil {
			return err
		}
		// A host has one row for each of its volumes.
		last := len(hosts) - 1
		sameHost := last >= 0 && hosts[last].Project == h.Project && hosts[last].Name == h.Name
		if !sameHost {
			if err := json.Unmarshal([]byte(text), &h); err != nil {
				return err
			}
			h.State = h.DeriveState()
			hosts = append(hosts, h)
		}
		if volume != "" {
			latest := &hosts[len(hosts)-1]
			latest.Volumes = append(latest.Volumes, volume)
		}
		return nil
	})
	slices.SortFunc(hosts, func(a, b host.Host) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Name, b.Name))
	})
	return hosts, err
}

func (q Queries) hostWhere(ctx context.Context, condition string, args ...any) (host.Host, error) {
	hosts, err := q.hostsWhere(ctx, condition, args...)
	if err != nil {
		return host.Host{}, err
	}
	if len(hosts) == 0 {
		return host.Host{}, ErrNotFound
	}
	return hosts[0], nil
}

// Hosts lists a project's hosts by name.
func (q Queries) Hosts(ctx context.Context, project string) ([]host.Host, error) {
	return q.hostsWhere(ctx, `h.project = $1`, project)
}

// AllHosts lists the hosts of all projects.
func (q Queries) AllHosts(ctx context.Context) ([]host.Host, error) { return q.hostsWhere(ctx, `TRUE`) }

// Host finds a host by name.
func (q Queries) Host(ctx context.Context, project, name string) (host.Host, error) {
	return q.hostWhere(ctx, `h.project = $1 AND h.name = $2`, project, name)
}

// HostOfNode finds the host that a node is on.
func (q Queries) HostOfNode(ctx context.Context, id string) (host.Host, error) {
	return q.hostWhere(ctx, `h.node = $1 AND h.node <> ''`, id)
}

// HostsOfCluster lists the hosts that have a node of a cluster.
func (q Queries) HostsOfCluster(ctx context.Context, uid string) ([]host.Host, error) {
	return q.hostsWhere(ctx, `h.node LIKE '%.' || $1`, uid)
}

// HostsToTend lists the hosts of all projects whose node is fenced, or has no systemd to look after it.
// It runs often, so the body is matched as text. No label can match, as JSON escapes the quotes in it.
func (q Queries) HostsToTend(ctx context.Context) ([]host.Host, error) {
	return q.hostsWhere(ctx, `h.node <> '' AND (h.fenced OR h.body NOT LIKE '%"systemd":true%')`)
}

func hostLabel(h host.Host) string { return "host/" + h.Project + "/" + h.Name }

// SaveHost inserts a host, or replaces all of it but its claim.
func (q Queries) SaveHost(ctx context.Context, h host.Host, keys host.PrivateKeys) error {
	described := struct {
		host.Spec
		host.Hardware
	}{h.Spec, h.Hardware}
	return q.exec(ctx, `INSERT INTO hosts (project, name, sealed_keys, body) VALUES ($1, $2, $3, $4)
		ON CONFLICT (project, name) DO UPDATE SET sealed_keys = excluded.sealed_keys, body = excluded.body`,
		h.Project, h.Name, q.Seal(hostLabel(h), []byte(encode(keys))), encode(described))
}

// PrivateKeys decrypts the keys that a host is reached with.
func (q Queries) PrivateKeys(ctx context.Context, h host.Host) (keys host.PrivateKeys, err error) {
	const query = `SELECT sealed_keys FROM hosts WHERE project = $1 AND name = $2`
	err = q.each(ctx, query, []any{h.Project, h.Name}, func(rows *sql.Rows) error {
		var sealed []byte
		if err := rows.Scan(&sealed); err != nil {
			return err
		}
		text, err := q.Unseal(hostLabel(h), sealed)
		if err != nil {
			return err
		}
		return json.Unmarshal(text, &keys)
	})
	return keys, err
}

// DeleteHost deletes a host, provided that its claim is still as h has it.
func (q Queries) DeleteHost(ctx context.Context, h host.Host) error {
	return q.claim(ctx, `DELETE FROM hosts WHERE project = $1 AND name = $2 AND node = $3 AND reserved_for = $4`,
		h.Project, h.Name, h.Node, h.ReservedFor)
}
