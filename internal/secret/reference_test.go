package secret_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/magiconair/properties"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/secret"
)

var token = secret.Reference{Name: "token", Pin: "1-aaaaaaaa"}

func vaultWith(t require.TestingT, value string) *secret.Vault {
	vault, err := secret.Open(context.Background(), memory{token.Key(): value}, "u")
	require.NoError(t, err)
	return vault
}

func TestAValueStaysTextInEveryFormAndIsMaskedThere(t *testing.T) {
	pieces := []string{"a", " ", "\n", "\r", "\t", `\`, `"`, "'", "$(id)", "`", "#", ": ", "=", "é", "\u0085", "\u2028", "😀", "\x7f", secret.CA}
	rapid.Check(t, func(t *rapid.T) {
		value := "begin" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "pieces"), "") + "end"
		vault := vaultWith(t, value)
		written := func(form secret.Form) string {
			text, err := secret.Resolve(t.Context(), vault, cluster.Instance{}, secret.In(form, token.String()))
			require.NoError(t, err)
			require.Equal(t, "said "+secret.Masked+"!", vault.Redact("said "+text+"!"))
			return text
		}
		require.Equal(t, value, written(""))

		var fromJSON, fromYAML map[string]string
		quoted := []byte(`{"k": "` + written(secret.Quoted) + `"}`)
		require.NoError(t, json.Unmarshal(quoted, &fromJSON))
		require.NoError(t, yaml.Unmarshal(quoted, &fromYAML))
		require.Equal(t, map[string]string{"k": value}, fromJSON)
		require.Equal(t, fromJSON, fromYAML)

		said, err := exec.Command("sh", "-c", "printf %s '"+written(secret.Shell)+"'").Output()
		require.NoError(t, err)
		require.Equal(t, value, string(said))

		// This reader, unlike Java's, does not join the two halves of a character.
		if !strings.Contains(value, "😀") {
			loader := properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}
			loaded, err := loader.LoadBytes([]byte("k=" + written(secret.Properties) + "\n"))
			require.NoError(t, err)
			require.Equal(t, map[string]string{"k": value}, loaded.Map())
		}
	})
}

func TestAValueIsRefusedWhereItWouldNotStayTextOrHidden(t *testing.T) {
	file := func(content string) any { return protocol.File{Path: "etc/conf", Content: content} }
	for _, row := range []struct {
		wanted       any
		value, cause string
	}{
		{file("k=" + token.String()), "Ab+/9=", ""},
		{file("k=" + token.String()), "a\nb=c", "does not fit in etc/conf: the plugin does not say how to quote it"},
		{file(token.String() + "\n"), "a\nb=c", ""},
		{file(secret.In(secret.Line, token.String())), "a\nb", "line break"},
		{file(secret.In(secret.Word, token.String())), "a b", "white space"},
		{file(secret.In(secret.Properties, token.String())), "a ", "ends with white space"},
		{protocol.Environment{Vars: map[string]string{"args": "a " + token.String()}}, "$(id)\n", ""},
		{protocol.Service{Args: []string{"--token", token.String()}}, "plain", "command line"},
		{protocol.Service{OnceArgs: []string{token.String()}}, "plain", "command line"},
		{protocol.Probe{Exec: []string{token.String()}}, "plain", "command line"},
	} {
		problems := secret.CheckPlaces([]any{row.wanted, row.wanted}, map[string]string{token.Key(): row.value})
		if row.cause == "" {
			assert.Empty(t, problems)
		} else if assert.Len(t, problems, 1, row.cause) {
			assert.Contains(t, problems[0].Cause, row.cause)
		}
	}
}

func TestPartsOfAValueAreMasked(t *testing.T) {
	vault := vaultWith(t, "-----BEGIN CERTIFICATE-----\nfirst-line-of-it\nsecond-line-of-it\n-----END CERTIFICATE-----\n")
	assert.Equal(t, "node 1: ********\n", vault.Redact("node 1: second-line-of-it\n"))
	assert.Equal(t, "******** and more", vaultWith(t, "the-start-and-the-end").Redact("and-the-end and more"), "output that was cut")

	short := vaultWith(t, "1")
	assert.Equal(t, "leader=********", short.Redact("leader=1"))
	assert.Equal(t, "leader=1", short.RedactAnswer("leader=1"))
}

func TestOnlyPlanningPinsAReference(t *testing.T) {
	assert.NoError(t, secret.CheckWritten("a {{caravan:secret:DB_password.2}} b"))
	for _, text := range []string{token.String(), "{{caravan:secret:a|shell}}", "{{caravan:secret: a}}", "{{caravan:secret:a}"} {
		assert.Error(t, secret.CheckWritten(text), text)
	}
	assert.NoError(t, secret.CheckPlaceholders(secret.In(secret.Quoted, token.String())))
	assert.ErrorContains(t, secret.CheckPlaceholders("{{caravan:secret:other}}"), "not from the cluster's definition")
}
