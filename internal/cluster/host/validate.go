package host

import (
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"

	"caravan/internal/problem"
	"caravan/internal/sys/pattern"
)

// Limits.
const (
	MaxHosts     = 2000
	MaxNameBytes = 253
	MaxKeyBytes  = 16 << 10
	maxLabels    = 100
	maxHostKeys  = 40
	// maxLabelsInAll keeps a project's hosts, which are always read together, within a worker's memory.
	maxLabelsInAll = 500_000
)

var (
	namePattern        = pattern.New(`^[A-Za-z0-9_][A-Za-z0-9._:-]{0,252}$`)
	userPattern        = pattern.New(`^[A-Za-z0-9_][A-Za-z0-9._@$-]{0,127}$`)
	labelPattern       = pattern.New(`^[A-Za-z0-9_][A-Za-z0-9._/-]{0,99}$`)
	labelValuePattern  = pattern.New(`^[^\pC]{1,100}$`)
	fingerprintPattern = pattern.New(`^SHA256:[A-Za-z0-9+/]{43}$`)
)

// Validate checks all that takes no connection.
func (s Spec) Validate() (problems problem.List) {
	place := Place(s.Name)
	if !namePattern.MatchString(s.Name) {
		place = Place(problem.Quote(s.Name))
		problems.Add(place, "this is not a usable name", "use up to 253 letters, digits, dots, hyphens and underscores")
	}
	s.SSH.check(&problems, place)
	if s.Jump != nil {
		s.Jump.check(&problems, place+": jump host")
	}
	if s.NodeAddress != "" && !isNodeAddress(s.NodeAddress) {
		problems.Add(place, "the node address "+problem.Quote(s.NodeAddress)+" is not an IP address",
			"give one that the host has")
	}
	CheckLabels(&problems, place, s.Labels)
	return problems
}

func isNodeAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Zone() == "" && !address.IsUnspecified()
}

func isIP(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func (l Login) check(problems *problem.List, place string) {
	isName := namePattern.MatchString(l.Address) && !strings.Contains(l.Address, ":")
	if !isName && !isIP(l.Address) {
		problems.Add(place, problem.Quote(l.Address)+" is not an address", "give a DNS name or an IP address")
	}
	if l.Port < 1 || l.Port > math.MaxUint16 {
		problems.Add(place, fmt.Sprintf("port %d is out of range", l.Port), "use 1 to 65535")
	}
	if !userPattern.MatchString(l.User) {
		problems.Add(place, problem.Quote(l.User)+" is not a user's name", "give the account to log in as")
	}
	keys := slices.Concat(l.HostKeys, l.HostAuthorities)
	malformed := slices.ContainsFunc(keys, func(key string) bool { return !fingerprintPattern.MatchString(key) })
	if malformed {
		problems.Add(place, "a host key is not a fingerprint", "give it in the form SHA256:…, as `ssh-keygen -lf` prints it")
	}
	if len(keys) > maxHostKeys {
		problems.Add(place, fmt.Sprintf("there are %d host keys", len(keys)), fmt.Sprintf("give at most %d", maxHostKeys))
	}
}

// CheckLabelName reports what cannot name a label.
func CheckLabelName(problems *problem.List, path, name string) {
	if !labelPattern.MatchString(name) {
		problems.Add(path, problem.Quote(name)+" cannot name a label", "use up to 100 letters, digits and . _ / -")
	}
}

// CheckLabels checks the labels that a host has, or that a group asks for.
func CheckLabels(problems *problem.List, path string, labels map[string]string) {
	groups := 0
	for name := range labels {
		if strings.HasPrefix(name, GroupLabel) {
			groups++
		}
	}
	if len(labels)-groups > maxLabels || groups > MaxGroups {
		problems.Add(path, fmt.Sprintf("there are %d labels", len(labels)),
			fmt.Sprintf("use at most %d, beside those of %d groups", maxLabels, MaxGroups))
		return
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		CheckLabelName(problems, path, name)
		if !labelValuePattern.MatchString(labels[name]) {
			problems.Add(path, "the label "+problem.Quote(name)+" has the value "+problem.Quote(labels[name]),
				"use 1 to 100 characters, on one line")
		}
	}
}

// CheckLabelsInAll checks the hosts that a project would have.
func CheckLabelsInAll(hosts map[string]Host) error {
	count := 0
	for _, h := range hosts {
		count += len(h.Labels)
	}
	if count <= maxLabelsInAll {
		return nil
	}
	cause := fmt.Sprintf("the project's hosts would have %d labels, counting those of their groups", count)
	return problem.New(cause, fmt.Sprintf("keep to %d in all", maxLabelsInAll))
}

// FormatLabels lists labels as NAME=VALUE, in order.
func FormatLabels(labels map[string]string) (words []string) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		words = append(words, name+"="+labels[name])
	}
	return words
}
