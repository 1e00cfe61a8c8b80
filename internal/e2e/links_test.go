package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// The addon logs in to the other cluster with nothing but what the links give it.
const linkedAddon = `addons:
  - name: register
    block: true
    script: |
      set -e
      printf %s "$CA" >ca; printf %s "$CERT" >cert; printf %s "$KEY" >key
      echo "the password is ${LOGIN#root:}"
      env -i PATH="$PATH" ETCDCTL_USER="$LOGIN" etcdctl --endpoints "$URLS" --cacert ca --cert cert --key key put from-app "$URLS"
    params:
      URLS: "{{caravan:link:store:endpoint:client}}"
      CA: "{{caravan:link:store:credential:ca.pem}}"
      CERT: "{{caravan:link:store:credential:client.pem}}"
      KEY: "{{caravan:link:store:credential:client-key.pem}}"
      LOGIN: "{{caravan:link:store:credential:root-login}}"
`

func TestAClusterUsesAnotherThatTheSameApplyCreates(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	scripts := scriptMap("post", "tell", `echo "told $URLS"`) + configMap("post",
		`{"scriptName": "tell", "target": {"clusters": ["app"]}, "params": {"URLS": "{{caravan:link:store:endpoint:client}}"}}`)
	both := func(members int) string {
		return scripts + etcdFile("app", 1, linkedAddon) + "\n---\n" + etcdFile("store", members, "cluster_configs: {etcd: {tls: true, auth: true}}")
	}
	registered := func() string {
		return strings.TrimSpace(p.ok("cluster", "exec", "store", "--", "etcdctl", "get", "from-app", "--print-value-only").text)
	}

	lift := p.inject("store", wire.PhaseSpawn, "fail")
	assert.Contains(t, p.apply(2, both(1)).text, "cluster app is skipped")
	lift()

	// Nobody follows the changes, and they keep their order.
	p.apply(0, both(1), "--detach")
	p.ok("cluster", "wait", "app")
	require.Equal(t, p.show("store").Endpoints["client"], registered())
	logs := p.ok("hook", "logs", "app").text
	assert.Contains(t, logs, "the password is ********")
	assert.Contains(t, logs, "told "+registered())
	assert.Contains(t, p.exits(2, "cluster", "delete", "store", "--yes").text, "is used by app")

	assert.Contains(t, p.ok("cluster", "scale", "store", "m=2").text, "apply app afterwards")
	assert.Contains(t, p.exits(1, "cluster", "show", "app", "--check").text, "an apply is pending")
	require.Eventually(t, func() bool {
		return decode[[]wire.ClusterSummary](p, "cluster", "list")[0].Health.Status == plugin.Yellow
	}, 15*time.Second, 200*time.Millisecond, "the user is graded again, well before its minute is over")

	p.apply(0, both(2))
	assert.Equal(t, p.show("store").Endpoints["client"], registered())
	p.ok("cluster", "show", "app", "--check")
	// The plane is destroyed with the link in place.
}
