package wire

import (
	"net"
	"strconv"

	"caravan/internal/problem"
	"caravan/internal/sys/pattern"
)

const maxAdoptedAddresses = 64

var hostName = pattern.New(`^[A-Za-z0-9._:-]{1,253}$`)

// OldMember is one of an adopted cluster that Caravan has not made.
type OldMember struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	// Status is green if the nodes hear from it, and otherwise red.
	Status string `json:"status"`
}

func (r Request) checkFrom() (problems problem.List) {
	if r.Kind == KindAdopt && (len(r.From) == 0 || len(r.From) > maxAdoptedAddresses) {
		return problem.List{{Path: FieldFrom, Cause: "it names no member, or more than 64", Fix: "give HOST:PORT of each"}}
	}
	for _, address := range r.From {
		host, port, _ := net.SplitHostPort(address)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || !hostName.MatchString(host) {
			problems.Add(FieldFrom, problem.Quote(address)+" is not HOST:PORT", "give a member's address with its port for clients")
		}
	}
	return problems
}
