package e2e

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/internal/sys/fanout"
)

// scene is one kind of software in one kind of place. docs/how-it-works/faults.md has the method.
type scene struct {
	name     string
	software software
	// start makes a control plane, and the place for its nodes.
	start func(t *testing.T, of software) (*plane, arena)
	// hasNetwork is set if that takes a network of the test's own.
	hasNetwork bool
	heals      bool
	// percent is its share of a campaign's rounds.
	percent int
}

// scenes has the slowest first, so that a campaign ends with all of its lanes busy.
func scenes() []scene {
	return []scene{
		{name: "etcd-on-hosts", software: etcdSoftware(), start: startHostsArena, hasNetwork: true, percent: 18},
		{name: "kubernetes-on-hosts", software: kubernetesSoftware(), start: startHostsArena, hasNetwork: true, percent: 5},
		{name: "etcd-in-a-cloud", software: etcdSoftware(), start: startCloudArena, hasNetwork: true, percent: 6},
		{name: "postgresql-on-hosts", software: postgresSoftware(), start: startHostsArena, hasNetwork: true, percent: 5},
		{name: "postgresql-locally", software: postgresSoftware(), start: startLocalArena, percent: 7},
		{name: "etcd-with-two-workers", software: etcdSoftware(), start: startReplicasArena, percent: 15},
		{name: "zookeeper-locally", software: zookeeperSoftware(), start: startLocalArena, percent: 10},
		{name: "etcd-with-healing", software: etcdSoftware(), start: startLocalArena, heals: true, percent: 8},
		{name: "etcd-locally", software: etcdSoftware(), start: startLocalArena, percent: 26},
	}
}

// shareOut gives the rounds that are left over to the last scene.
func shareOut(rounds int, all []scene) (shares []int) {
	percents := 0
	for _, s := range all {
		percents += s.percent
	}
	left := rounds
	for _, s := range all {
		shares = append(shares, rounds*s.percent/percents)
		left -= shares[len(shares)-1]
	}
	shares[len(shares)-1] += left
	return shares
}

func TestChaos(t *testing.T) {
	t.Parallel()
	rounds, seed := setting(t, "CHAOS_ROUNDS", 3), setting(t, "CHAOS_SEED", 1)
	wanted := regexp.MustCompile(os.Getenv("CHAOS_SCENES"))
	chosen := slices.DeleteFunc(scenes(), func(s scene) bool { return !wanted.MatchString(s.name) })
	require.NotEmpty(t, chosen, "CHAOS_SCENES matches no scene")
	tallies := cmp.Or(os.Getenv(talliesVariable), t.TempDir())
	if os.Getenv(talliesVariable) == "" {
		began := time.Now()
		t.Cleanup(func() { reportCampaign(t, tallies, seed, time.Since(began)) })
	}
	var campaigns []*campaign
	for i, share := range shareOut(rounds, chosen) {
		if share > 0 {
			campaigns = append(campaigns, &campaign{scene: chosen[i], seed: seed, rounds: share, tally: scores{}})
		}
	}
	// Parallel subtests would begin in any order.
	fanout.Regardless(setting(t, "CHAOS_LANES", 1), campaigns, func(c *campaign) bool {
		return t.Run(c.name, func(t *testing.T) {
			if !runInNamespaces(t, c.hasNetwork, talliesVariable+"="+tallies) {
				defer c.tally.save(t, filepath.Join(tallies, c.name))
				c.play(t)
			}
		})
	})
}

func setting(t testing.TB, variable string, standard int) int {
	number, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(standard)))
	require.True(t, err == nil && number > 0, "%s must be a whole number above 0", variable)
	return number
}

// campaign is the rounds of one scene.
type campaign struct {
	scene
	seed, rounds, played int
	interrupted          func() error
	tally                scores
}

func (c *campaign) play(t *testing.T) {
	// Workers and nodes are detached, so a campaign that just died would leave them running.
	interruption, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	defer stop()
	c.interrupted = interruption.Err
	// A failed round spoils its control plane, so the next gets a new one. A network cannot be made twice.
	for before := -1; before < c.played && c.goesOn(); {
		before = c.played
		t.Run(fmt.Sprint("from ", c.played+1), c.playUntilFailure)
		if c.hasNetwork {
			break
		}
	}
	require.NoError(t, c.interrupted(), "the campaign was cut short")
}

func (c *campaign) goesOn() bool { return c.played < c.rounds && c.interrupted() == nil }

func (c *campaign) playUntilFailure(t *testing.T) {
	p, place := c.start(t, c.software)
	if p.database != "" {
		// No `down --destroy` does this, and the standbys of the failovers are the first to be cleaned up.
		defer p.run("cluster", "delete", "db", "--yes")
	}
	c.software.install(p)
	if c.heals {
		turnHealingOn(p)
	}
	set := &stageSet{arena: place, scripts: recordScripts(p, place.testAddress()), witness: startWitness(p, c.software)}
	for passed := true; passed && c.goesOn(); {
		c.played++
		passed = t.Run(fmt.Sprint("round ", c.played), func(t *testing.T) {
			own := *p
			own.t = t
			// Each round has its own dice, so that one that ends otherwise on a repeat does not shift the later ones.
			dice := rand.New(rand.NewPCG(uint64(c.seed), uint64(crc32.ChecksumIEEE([]byte(c.name)))<<32+uint64(c.played)))
			r := &round{plane: &own, campaign: c, stageSet: set, dice: dice, records: own.store()}
			defer r.explainFailure()
			r.play()
		})
		c.tally.score("rounds", map[bool]string{true: "passed", false: "FAILED"}[passed], 1)
		c.tally.score("scenes", c.name, 1)
	}
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }
