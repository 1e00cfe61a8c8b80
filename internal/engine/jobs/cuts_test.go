package jobs

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"caravan/agent/protocol"
)

func hide(text string) string { return strings.ReplaceAll(text, "hunter22", "*") }

func TestNoPartOfASecretShowsWhereALongLineIsCut(t *testing.T) {
	const pieceBytes = 512 << 10
	for shift := range len("hunter22") {
		line := strings.Repeat("x", shift) + strings.Repeat("hunter22", 100_000)
		first := wholeSecrets(protocol.JobOutput{Data: []byte(line[:pieceBytes]), More: true}, 0, hide)
		shown := hide(string(first.Data)) + hide(line[len(first.Data):])
		assert.Empty(t, strings.Trim(shown, "x*"), shift)
	}
}

func TestALineThatLostItsBeginningIsLeftOut(t *testing.T) {
	output := wholeSecrets(protocol.JobOutput{Offset: 100, Data: []byte("ter22\nnext\n")}, 7, hide)
	assert.Equal(t, protocol.JobOutput{Offset: 106, Data: []byte("next\n")}, output)
}
