package ssh

import (
	"context"
	"errors"
	"io"

	"caravan/agent/protocol"
	"caravan/internal/provider"
	"caravan/internal/store"
)

// VolumeLocation implements provider.Volumes.
func (p *Provider) VolumeLocation(id string) string { return protocol.HostVolume(id) }

// MakeVolume implements provider.Directories.
func (p *Provider) MakeVolume(ctx context.Context, node, id string, seed io.Reader) error {
	h, err := p.Store.HostOfNode(ctx, node)
	if err != nil {
		return retryable(err)
	}
	if err := p.Store.PlaceVolume(ctx, id, h); err != nil {
		return retryable(err)
	}
	request := protocol.HostRequest{Verb: protocol.HostMakeVolume, Volume: id, Seeded: seed != nil}
	return p.callHost(ctx, h, call{request: request, installed: true, payload: seed})
}

// ArchiveVolume implements provider.Directories.
func (p *Provider) ArchiveVolume(ctx context.Context, id string, to io.Writer) error {
	h, err := p.Store.HostOfVolume(ctx, id)
	if err != nil {
		return err
	}
	request := protocol.HostRequest{Verb: protocol.HostArchiveVolume, Volume: id}
	return p.callHost(ctx, h, call{request: request, reply: func(archive io.Reader) error {
		_, err := io.Copy(to, archive)
		return err
	}})
}

// DeleteVolume implements provider.Volumes. What a host does not delete now is left to Tend.
func (p *Provider) DeleteVolume(ctx context.Context, id string) error {
	if err := p.deleteVolume(ctx, id); errors.Is(err, provider.ErrRetry) {
		return err
	}
	return nil
}

// deleteVolume leaves a fenced host alone, as its node may still be writing.
func (p *Provider) deleteVolume(ctx context.Context, id string) error {
	leave := p.turns.take(id)
	defer leave()
	h, err := p.Store.HostOfVolume(ctx, id)
	if errors.Is(err, store.ErrNotFound) || h.Fenced {
		return nil
	}
	if err != nil {
		return retryable(err)
	}
	request := protocol.HostRequest{Verb: protocol.HostDeleteVolume, Volume: id}
	if err := p.callHost(ctx, h, call{request: request}); err != nil {
		return err
	}
	return retryable(p.Store.UnplaceVolume(ctx, id))
}
