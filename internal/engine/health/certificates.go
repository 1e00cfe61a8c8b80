package health

import (
	"cmp"
	"slices"
	"time"

	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// How long before the end of a certificate the check turns yellow, and red.
const (
	certificateWarning = 30 * 24 * time.Hour
	certificateAlarm   = 7 * 24 * time.Hour
)

// CertificateChecks has a check on the certificate that is worst off, or else ends first, if there is any.
func CertificateChecks(certificates []wire.Certificate, now time.Time) []plugin.Check {
	if len(certificates) == 0 {
		return nil
	}
	first := slices.MinFunc(certificates, func(a, b wire.Certificate) int {
		return cmp.Or(Rank(colourOf(b, now))-Rank(colourOf(a, now)), a.Ends.Compare(b.Ends))
	})
	which := "the " + first.Holder + " certificate"
	if first.Node != "" {
		which += " of " + first.Node
	}
	day := first.Ends.UTC().Format(time.DateOnly)
	check := plugin.Check{Name: "certificates", Status: colourOf(first, now), Detail: which + " ends on " + day}
	switch {
	case !first.Ends.After(now):
		check.Detail = which + " ended on " + day
	case check.Status == plugin.Green:
		check.Detail = "the first ends on " + day
	}
	return []plugin.Check{check}
}

// colourOf gives one that is short-lived the time to renew itself.
func colourOf(certificate wire.Certificate, now time.Time) string {
	warning, alarm := certificateWarning, certificateAlarm
	if !certificate.Renews.IsZero() {
		halfLife := certificate.Ends.Sub(certificate.Renews)
		warning = min(warning, halfLife*2/3)
		alarm = min(alarm, halfLife/6)
	}
	switch left := certificate.Ends.Sub(now); {
	case left >= warning:
		return plugin.Green
	case left >= alarm:
		return plugin.Yellow
	}
	return plugin.Red
}
