package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func BenchmarkPostgreSQLRestart(b *testing.B) {
	const runs = 5
	p, writes := startPostgreSQL(b, 3)
	var pauses samples
	for i := range runs {
		setting := fmt.Sprintf("postgresql: {shared_buffers: %dMB}", 64+i)
		primaries, pause := writes.during(func() { p.apply(0, postgresFile(3, setting)) })
		require.Len(b, primaries, 2, "one switchover")
		pauses = append(pauses, pause.Seconds())
	}
	writes.requireWhole()
	pauses.report(b, "the longest time without a commit", "s")
}
