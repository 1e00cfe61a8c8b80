package service

import (
	"errors"
	"fmt"

	"caravan/internal/store"
)

// Reason says why a call is refused, for a front end to put in its own terms.
// Bad input is a problem.List instead, and what does not exist a store.NotFoundError.
type Reason int

// The reasons.
const (
	// Unauthenticated means that the caller is not known.
	Unauthenticated Reason = iota + 1
	// Forbidden means that this caller may not.
	Forbidden
	// Conflict means that the thing is in no state for it.
	Conflict
	// Unacceptable means that the data sent is not what it was said to be.
	Unacceptable
)

// Refusal is a call that was understood, and not carried out.
type Refusal struct {
	Reason  Reason
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func refuse(reason Reason, format string, args ...any) error {
	return &Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func notFound(format string, args ...any) error {
	return store.NotFoundError{Message: fmt.Sprintf(format, args...)}
}

// NotFoundError is what front ends see of something that does not exist.
type NotFoundError = store.NotFoundError

// IsNotFound reports whether an error is, or wraps, a NotFoundError.
func IsNotFound(err error) bool { return errors.Is(err, store.ErrNotFound) }
