package plugin

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"unicode"

	"caravan/internal/problem"
	"caravan/internal/secret"
)

// The operations of an Adopter, which its hooks with steps are told of.
const (
	// Adopt is named to join and leave when the old members are to be asked, as the cluster's own nodes come or all go.
	Adopt = "adopt"
	// Retire takes the old member Call.Node out.
	Retire = "retire"
)

// HookExamine is that of an Adopter. It is the only hook that calls the software, since no node exists yet.
const HookExamine = "examine"

const maxOldMembers = 64

// Adopter can join nodes to a running cluster that Caravan has not made. Only built-in plugins are.
type Adopter interface {
	// Examine changes nothing. It returns a problem.List if no member answers.
	Examine(context.Context, *Call, Access) (Examination, error)
}

// Access is how an Adopter reaches a cluster.
type Access struct {
	// Addresses are those of some members, as HOST:PORT for clients.
	Addresses []string
	Dial      func(ctx context.Context, address string) (net.Conn, error)
	// TLS has a client's certificate from the CA that the cluster's definition names, if it names one.
	TLS *tls.Config
	// Reveal fills in the user's secrets in a setting.
	Reveal func(string) string
}

// Examination is what a running cluster says of itself.
type Examination struct {
	Origin
	// Serving names the members that do.
	Serving []string
	// LastNumber is the highest by which the software knows a member. The nodes' numbers come after it.
	LastNumber int
	// Obstacles keep the cluster from being adopted.
	Obstacles problem.List
	Warnings  []string
}

// Origin is what is left of a cluster that has been adopted.
type Origin struct {
	Members []OldMember `json:"members"`
	// Identity tells the cluster from another at the same addresses, if the software has one.
	Identity string `json:"identity,omitempty"`
	// Findings mean nothing to Caravan, which hands them back to the plugin.
	Findings map[string]string `json:"findings,omitempty"`
}

// OldMember is one that Caravan has not made, and never logs in to.
type OldMember struct {
	// Name is the one that it has in Facts.Members.
	Name string `json:"name"`
	// Client is its HOST:PORT for clients. Peer is whatever the plugin needs to tell a new node of it.
	Client string `json:"client"`
	Peer   string `json:"peer"`
	// Learner is set for one without a vote.
	Learner bool `json:"learner,omitempty"`
}

// Old lists the members, of which a cluster that has not been adopted has none.
func (o *Origin) Old() []OldMember {
	if o == nil {
		return nil
	}
	return o.Members
}

// Member finds one by its name.
func (o *Origin) Member(name string) (OldMember, bool) {
	i := slices.IndexFunc(o.Old(), func(member OldMember) bool { return member.Name == name })
	if i < 0 {
		return OldMember{}, false
	}
	return o.Members[i], true
}

// Names lists those of the members.
func (o *Origin) Names() (names []string) {
	for _, member := range o.Old() {
		names = append(names, member.Name)
	}
	return names
}

// Clients lists the members' addresses for clients.
func (o *Origin) Clients() (addresses []string) {
	for _, member := range o.Old() {
		addresses = append(addresses, member.Client)
	}
	return addresses
}

// LeaderCheck is the check of a cluster that serves, and none of whose nodes says that it leads.
func (o *Origin) LeaderCheck() Check {
	if o == nil {
		return Check{Name: "leader", Status: Yellow, Detail: "a member that does not answer Caravan leads"}
	}
	return Check{Name: "leader", Status: Green, Detail: "an old member leads"}
}

// Examine asks a running cluster how it is.
func (g Guarded) Examine(ctx context.Context, call *Call, access Access) (found Examination, err error) {
	adopter, ok := optional[Adopter](g, HookExamine)
	if !ok {
		return found, problem.New("plugin "+g.Name+" cannot adopt a running cluster", "create a new one, and move the data by a backup")
	}
	err = g.invoke(HookExamine, call, func(call *Call) (err error) {
		found, err = adopter.Examine(ctx, call, access)
		return err
	})
	if err != nil {
		return found, err
	}
	return found, checkOldMembers(found.Members)
}

// checkOldMembers keeps what another machine has said from passing for anything but text.
func checkOldMembers(members []OldMember) error {
	if len(members) > maxOldMembers {
		return problem.New(fmt.Sprintf("the cluster has more than %d members", maxOldMembers), "")
	}
	for _, member := range members {
		text := member.Name + member.Client + member.Peer
		if len(text) > 2000 || strings.ContainsFunc(text, unicode.IsControl) || strings.Contains(text, secret.Opening) {
			return problem.New("the name or the address of member "+problem.Quote(member.Name)+" is not plain text", "correct it there")
		}
	}
	return nil
}

// AndOld ends a sentence about a cluster's nodes.
func (o *Origin) AndOld() string {
	if o == nil {
		return ""
	}
	return " and the old members"
}
