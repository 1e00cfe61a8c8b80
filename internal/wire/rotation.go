package wire

import (
	"slices"
	"strings"

	"caravan/internal/problem"
)

// What a rotation replaces.
const (
	RotateCertificates = "certificates"
	RotateCA           = "ca"
	RotatePasswords    = "passwords"
)

// The phases of a CA's rotation.
const (
	UntilTrust = "trust"
	UntilIssue = "issue"
	UntilDrop  = "drop"
)

// Rotatables lists what can be rotated.
func Rotatables() []string { return []string{RotateCertificates, RotateCA, RotatePasswords} }

// RotationPhases lists those of a CA's, in order.
func RotationPhases() []string { return []string{UntilTrust, UntilIssue, UntilDrop} }

func (r Request) checkRotation() (problems problem.List) {
	if r.Kind != KindRotate {
		return nil
	}
	if !slices.Contains(Rotatables(), r.Rotate) {
		problems.Add("rotate", problem.Quote(r.Rotate)+" cannot be rotated", "name one of "+strings.Join(Rotatables(), ", "))
	}
	switch {
	case r.Until == "":
	case r.Rotate != RotateCA:
		problems.Add("until", "only the rotation of the CA has phases", "leave it out")
	case !slices.Contains(RotationPhases(), r.Until):
		problems.Add("until", "there is no phase "+problem.Quote(r.Until), "name one of "+strings.Join(RotationPhases(), ", "))
	}
	return problems
}

// Client asks for a certificate of its own among a cluster's credentials.
type Client struct {
	Name     string `query:"client" doc:"Issue a certificate with this common name, and leave the passwords out"`
	Lifetime string `query:"lifetime" doc:"Of that certificate, such as 30d; by default a year"`
}
