package service

import (
	"context"

	"caravan/internal/engine/enrol"
	"caravan/internal/engine/rekey"
	"caravan/internal/wire"
)

// Rotations replaces the control plane's own secret key and CA, which serve all projects.
type Rotations struct {
	key         *rekey.Rotator
	authorities *enrol.Authorities
}

// Show describes both.
func (r *Rotations) Show(ctx context.Context, who Caller) (shown wire.Rotations, err error) {
	if err := who.Require(wire.RoleAdmin); err != nil {
		return shown, err
	}
	if shown.Key, err = r.key.Status(ctx); err != nil {
		return shown, err
	}
	shown.CA, err = r.authorities.Status(ctx)
	return shown, err
}

// RotateKey takes a new secret key into use, or finishes doing so.
func (r *Rotations) RotateKey(ctx context.Context, who Caller) (wire.SecretKeyRotated, error) {
	if err := who.Require(wire.RoleAdmin); err != nil {
		return wire.SecretKeyRotated{}, err
	}
	return r.key.Rotate(ctx)
}

// RotateCA takes one step of the CA's rotation.
func (r *Rotations) RotateCA(ctx context.Context, who Caller, request wire.CARequest) (wire.CAStatus, error) {
	if err := who.Require(wire.RoleAdmin); err != nil {
		return wire.CAStatus{}, err
	}
	return r.authorities.Rotate(ctx, request)
}
