package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
)

// installed is a host with the programs and units of a release.
type installed struct {
	*testnet.Host
	t *testing.T
}

func (h installed) copyIn(dir string, sources ...string) {
	h.Run(`mkdir -p "$1"`, dir)
	output, err := exec.Command("cp", append([]string{"-RL", "--target-directory", h.Path(dir)}, sources...)...).CombinedOutput()
	require.NoError(h.t, err, "%s", output)
	h.Run(`chmod -R a+rX "$1"`, dir)
}

// as is a script that runs another as a user, in the environment of a login.
const as = `user=$1 script=$2; shift 2; id=$(id -u "$user")
	exec setpriv --reuid "$id" --regid "$(id -g "$user")" --clear-groups --reset-env \
		env XDG_RUNTIME_DIR="/run/user/$id" sh -ec "cd; $script" sh "$@"`

func (h installed) runAs(user, script string) string {
	h.t.Helper()
	return h.Run(as, user, script)
}

func (h installed) awaitAs(user, script string) {
	h.t.Helper()
	testkit.Await(h.t, script, func() bool {
		_, err := h.Try(as, user, script)
		return err == nil
	})
}

func TestTheShippedUnitsRunAControlPlane(t *testing.T) {
	t.Parallel()
	temporal := testkit.Program(t, "temporal")
	initdb, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	postgres := filepath.Dir(testkit.Program(t, append(initdb, "initdb")...))
	h := installed{Host: testnet.New(t).SystemdHosts(1, testnet.CgroupsV2)[0], t: t}
	t.Cleanup(func() {
		if t.Failed() {
			journal, _ := h.Try("journalctl --no-pager --lines 60")
			t.Log(journal)
		}
	})
	h.copyIn("/usr/local/bin", checkout("bin", "caravan"), checkout("bin", "caravan-worker"), checkout("bin", "caravan-agent"), temporal)
	h.copyIn("/usr/local/share/caravan", checkout("deploy", "systemd"), checkout("bin", "etcd-image"))
	h.runEmbedded()
	h.runWorker(postgres)
}

// runEmbedded is also the test of a local cluster under a user other than root.
func (h installed) runEmbedded() {
	const user = testnet.User
	const healthy = "caravan cluster show db --check"
	h.Run(`loginctl enable-linger "$1"`, user)
	h.awaitAs(user, "systemctl --user is-active default.target")
	h.runAs(user, `mkdir -p .config/systemd/user
		cp /usr/local/share/caravan/systemd/caravan.service /usr/local/share/caravan/systemd/caravan-backup.* .config/systemd/user/
		systemctl --user enable --now caravan.service caravan-backup.timer
		caravan image import /usr/local/share/caravan/etcd-image --name etcd --tag etcd,3.6
		echo '`+etcdFile("db", 1, "")+`' | caravan apply -f -
		caravan cluster exec db -- etcdctl put greeting hello`)
	etcd := h.Run("pidof etcd")
	assert.Equal(h.t, user, h.Run(`stat -c %U "/proc/$1"`, etcd))

	h.runAs(user, "systemctl --user restart caravan; "+healthy)
	h.runAs(user, "systemctl --user kill --kill-who main --signal KILL caravan")
	h.awaitAs(user, `test "$(systemctl --user show --value --property NRestarts caravan)" = 1; `+healthy)
	assert.Equal(h.t, etcd, h.Run("pidof etcd"))

	// A week later, the day's backup is there already.
	h.runAs(user, "systemctl --user is-active caravan-backup.timer; systemctl --user start caravan-backup; systemctl --user start caravan-backup")
	assert.Regexp(h.t, `^600 \S+/caravan-backups/day-\d.tar.gz$`, h.runAs(user, `find . -name 'day-*' -printf '%m %p\n'`))

	h.Reboot()
	h.awaitAs(user, healthy)
	assert.Contains(h.t, h.runAs(user, "caravan cluster exec db -- etcdctl get greeting"), "hello")
	h.runAs(user, "grep -q 'closed etcd server' .caravan/nodes/*/*/var/log/etcd.log")

	h.runAs(user, "caravan down")
	assert.Equal(h.t, "inactive", h.runAs(user, "systemctl --user show --value --property ActiveState caravan"))
	h.runAs(user, "caravan down --destroy --yes")
}

func (h installed) runWorker(postgres string) {
	const client = "CARAVAN_URL=http://127.0.0.1:7170 CARAVAN_TOKEN=$(cat /etc/caravan/token) caravan "
	h.Run(`useradd --system caravan --home-dir /
		install -d -o nobody /var/lib/records
		setpriv --reuid nobody "$1/initdb" -D /var/lib/records -U caravan -A trust -E UTF8 --no-sync
		systemd-run --uid nobody "$1/postgres" -D /var/lib/records -h 127.0.0.1 -k ''
		systemd-run --setenv HOME=/root --setenv TEMPORAL_VERSION_CHECK_DISABLED=1 temporal server start-dev --headless --ip 127.0.0.1 \
			--dynamic-config-value frontend.enableServerVersionCheck=false

		install -d -m 750 -g caravan /etc/caravan
		cd /etc/caravan
		echo 'databse: {}' >config.yaml
		printf %064d 5 >secret.key
		printf %064d 7 >token
		chown caravan secret.key token
		chmod 600 secret.key token
		echo PGDATABASE=postgres >environment
		cp /usr/local/share/caravan/systemd/caravan-worker.service /etc/systemd/system/
		systemctl enable --now caravan-worker || true`, postgres)
	state := func() string {
		return strings.Join(strings.Fields(h.Run("systemctl show --property ActiveState,NRestarts caravan-worker | sort")), " ")
	}
	testkit.Await(h.t, "the worker gives up on its settings", func() bool { return state() == "ActiveState=failed NRestarts=0" })

	h.Run(`cat >/etc/caravan/config.yaml <<-END
		database: {url: "postgres://caravan@127.0.0.1?sslmode=disable"}
		temporal: {address: "127.0.0.1:7233"}
		images: {directory: /var/lib/caravan/images}
		secret_key_file: secret.key
		admin_token_file: token
		END
		systemctl start caravan-worker || true`)
	h.awaitAs("caravan", client+"status")
	h.runAs("caravan", client+"image import /usr/local/share/caravan/etcd-image --name etcd")
	h.Run("systemctl kill --signal KILL caravan-worker")
	h.awaitAs("caravan", client+"image show etcd")
	h.Run("systemctl stop caravan-worker")
	assert.Equal(h.t, "success", h.Run("systemctl show --value --property Result caravan-worker"))
}
