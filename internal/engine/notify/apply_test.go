package notify_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/testkit"
)

const (
	someURL    = "url: https://127.0.0.1/hunter2"
	someSecret = "whsec_aHVudGVyMmh1bnRlcjJodW50ZXIyaHVudGVyMg=="
)

func TestAPreviewSaysWhatChangesAndShowsNoSecret(t *testing.T) {
	f := newFixture(t)
	items, err := f.preview(ops("format: webhook", someURL))
	require.NoError(t, err)
	assert.Equal(t, "created", items[0].Action)
	assert.Equal(t, "@@ -0,0 +1,4 @@\n+format: webhook\n+url: ********\n+secret: (to be made, and shown once)\n+topics: health\n",
		items[0].Diff)
	assert.Empty(t, items[0].SigningSecret)

	made := f.apply(ops("format: webhook", someURL))
	assert.Equal(t, "created", made.Action, "the preview stored nothing")
	assert.Regexp(t, `^whsec_[A-Za-z0-9+/]{43}=$`, made.SigningSecret)
	for _, same := range []string{someURL, "", "secret: " + made.SigningSecret, "secret: " + made.SigningSecret[len("whsec_"):]} {
		again := f.apply(ops("format: webhook", same))
		assert.Equal(t, "unchanged", again.Action)
		assert.Empty(t, again.SigningSecret)
	}

	items, err = f.preview(ops("format: webhook", someURL+"b", "secret: "+someSecret, "clusters: [db]"))
	require.NoError(t, err)
	assert.Equal(t, "updated", items[0].Action)
	for _, line := range []string{"+url: ******** (another)\n", "+secret: ******** (another)\n", "+clusters: db\n"} {
		assert.Contains(t, items[0].Diff, line)
	}
	assert.NotContains(t, items[0].Diff, "hunter2")
}

func TestBadDocumentsAreRefusedWithoutQuotingSecrets(t *testing.T) {
	f := newFixture(t)
	for text, want := range map[string]string{
		ops(someURL):                                                 "n.yaml:1: format: this field is required",
		ops("format: slak", someURL):                                 `n.yaml:4: format: there is no format "slak"; did you mean "slack"?`,
		ops("format: slack"):                                         "url: a new notification needs this field",
		ops("format: slack", "url:"):                                 "n.yaml:5: url: this is not a URL",
		ops("format: slack", "url: 127.0.0.1/hunter2"):               "url: this is not a URL",
		ops("format: slack", someURL+"%zz"):                          "url: this is not a URL",
		ops("format: slack", "url: ftp://127.0.0.1/hunter2"):         "url: this is not a URL of HTTP",
		ops("format: slack", someURL, "  more"):                      "url: it has a space",
		ops("format: slack", someURL+strings.Repeat("x", 2048)):      "url: it is longer than 2048 bytes",
		ops("format: slack", someURL, "secret: "+someSecret):         "secret: Slack's format is not signed",
		ops("format: webhook", someURL, "secret: hunter2"):           "n.yaml:6: secret: this is not whsec_ followed by 24 to 64 bytes",
		ops("format: webhook", someURL, "secret:"):                   "secret: this is not whsec_",
		ops("format: slack", someURL, "clusters: []"):                "clusters: there are 0",
		ops("format: slack", someURL, "clusters: ['a, b']"):          `clusters[0]: "a, b" is not a pattern`,
		ops("format: slack", someURL, "---", ops("format: slack")):   "n.yaml:8: name: an earlier notification has this name",
		"{name: a, format: slack, topics: [helth], " + someURL + "}": `topics[0]: there is no topic "helth"; did you mean "health"?`,
		"{name: a, format: slack, topics: [], " + someURL + "}":      "topics: there are none",
	} {
		_, err := f.preview(text)
		problems, _ := problem.From(err)
		require.Len(t, problems, 1, text)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAListThatIsTooLongIsOneProblem(t *testing.T) {
	f := newFixture(t)
	list := "[" + strings.Repeat("NO, ", 100) + "NO]"
	_, err := f.preview("{name: a, format: slack, topics: " + list + ", clusters: " + list + ", " + someURL + "}")
	problems, _ := problem.From(err)
	assert.Len(t, problems, 2)
	assert.ErrorContains(t, err, "topics: there are 101; list at most 100")
	assert.ErrorContains(t, err, "clusters: there are 101; list 1 to 100")
}

func TestAProjectHasALimitOfNotifications(t *testing.T) {
	f := newFixture(t)
	numbered := func(i int) string { return fmt.Sprintf("{name: n%d, format: slack, topics: [health], %s}", i, someURL) }
	for i := range 50 {
		f.apply(numbered(i))
	}
	_, err := f.preview(numbered(49))
	require.NoError(t, err)
	_, err = f.preview(numbered(50))
	assert.ErrorContains(t, err, "more than 50 notifications")
}

func TestOnlyPlainHTTPToAnotherMachineIsWarnedOf(t *testing.T) {
	example, err := os.ReadFile(testkit.Checkout(t, "examples", "notification.yaml"))
	require.NoError(t, err)
	local := drafts(t, string(example))[0]
	assert.Empty(t, local.Problems)
	assert.Empty(t, local.Warnings)
	assert.Len(t, drafts(t, ops("format: slack", "url: http://receiver.invalid/"))[0].Warnings, 1)
}

func TestNoProblemQuotesAURLOrASecret(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		around := rapid.StringOf(rapid.RuneFrom([]rune("htps:/@%[]. =_w1\n")))
		value := document.ValueOf(around.Draw(r, "before") + "hunter2" + around.Draw(r, "after"))
		draft := drafts(t, ops("format: webhook", "url: "+string(value), "secret: "+string(value)))[0]
		assert.NotContains(r, fmt.Sprint(draft.Problems, draft.Warnings), "hunter2")
	})
}
