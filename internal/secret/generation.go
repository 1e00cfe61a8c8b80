package secret

import (
	"path"
	"strconv"
	"strings"
)

// The states of a CA's rotation, each named after what has been done last.
const (
	// Trusted: the nodes trust the next CA too.
	Trusted = "trust"
	// Issued: clients' certificates come from the next CA.
	Issued = "issue"
	// Switched: so do the nodes', and it only remains to drop the old CA.
	Switched = "switch"
)

// Generations says which of a cluster's own secrets a revision uses. Old and new are kept side by side, so a change can be undone.
type Generations struct {
	Passwords    int `json:"passwords,omitempty"`
	Certificates int `json:"certificates,omitempty"`
	Authority    int `json:"authority,omitempty"`
	// Rotation is set while the CA after Authority takes over.
	Rotation string `json:"rotation,omitempty"`
}

// Advanced returns the generations after the next step of a CA's rotation.
func (g Generations) Advanced() Generations {
	switch g.Rotation {
	case "":
		g.Rotation = Trusted
	case Trusted:
		g.Rotation = Issued
	case Issued:
		g.Rotation = Switched
		g.Certificates++
	default:
		g.Rotation = ""
		g.Authority++
	}
	return g
}

// NewestAuthority is the CA that is taking over, or else the only one.
func (g Generations) NewestAuthority() int {
	if g.Rotation != "" {
		return g.Authority + 1
	}
	return g.Authority
}

func (g Generations) clientsAuthority() int {
	if g.Rotation == Trusted {
		return g.Authority
	}
	return g.NewestAuthority()
}

func (g Generations) nodesAuthority() int {
	if g.Rotation == Switched {
		return g.NewestAuthority()
	}
	return g.Authority
}

// pin gives a placeholder its generation.
func (g Generations) pin(o *own) {
	o.andNext = false
	switch {
	case o.isFormer() || o.kind == keyKind:
	case o.kind != tlsKind:
		o.generation = g.Passwords
	case o.holder() == nodeHolder:
		o.generation = g.Certificates
	case o.holder() == clientHolder:
		o.generation = g.clientsAuthority()
	case o.holder() == signerHolder:
		o.generation = g.nodesAuthority()
	default:
		o.generation = g.Authority
		o.andNext = g.Rotation != ""
	}
}

// InGenerations returns a value whose placeholders stand for the secrets of some generations.
func InGenerations[T any](value T, g Generations) T { return editOwn(value, g.pin) }

// WithFormerAs returns a value in which FormerPassword stands for the passwords of a generation.
func WithFormerAs[T any](value T, generation int) T {
	return editOwn(value, func(o *own) {
		if o.isFormer() {
			o.name = strings.TrimPrefix(o.name, formerPrefix)
			o.generation = generation
		}
	})
}

// inGeneration names a stored secret. The first generation has the plain name.
func inGeneration(name string, generation int) string {
	if generation == 0 {
		return name
	}
	return name + "@" + strconv.Itoa(generation)
}

func splitGeneration(stored string) (name string, generation int) {
	name, number, _ := strings.Cut(stored, "@")
	generation, _ = strconv.Atoi(number)
	return name, generation
}

// Current picks a cluster's passwords and keys, its CAs and its clients' certificates, and names them as a new cluster's.
func (g Generations) Current(all map[string]string) map[string]string {
	current := map[string]string{}
	for stored, value := range all {
		name, generation := splitGeneration(stored)
		isInUse := strings.HasPrefix(name, keyPrefix) || generation == g.Passwords
		goesWithData := GoesWithData(name) && !strings.HasPrefix(path.Base(name), formerPrefix) && isInUse
		isForClients := (familyOf(name) == authorityName || familyOf(name) == clientName) && generation == g.clientsAuthority()
		if goesWithData || isForClients {
			current[name] = value
		}
	}
	return current
}

// Spent lists the certificates and keys among a cluster's secrets that neither it nor its nodes use any more.
// Passwords are never spent: after an abandoned change, the software may have any of them.
func (g Generations) Spent(all map[string]string, nodes []string) (spent []string) {
	used := g.inUse(nodes)
	for stored := range all {
		if (strings.HasPrefix(stored, tlsPrefix) || strings.HasPrefix(stored, termsName)) && !used[familyOf(stored)] {
			spent = append(spent, stored)
		}
	}
	return spent
}

func (g Generations) inUse(nodes []string) map[string]bool {
	used := map[string]bool{inGeneration(termsName, g.Certificates): true}
	for _, authority := range []int{g.Authority, g.NewestAuthority()} {
		used[inGeneration(authorityName, authority)] = true
		used[inGeneration(clientName, authority)] = true
	}
	for _, node := range nodes {
		used[inGeneration(nodePrefix+node, g.Certificates)] = true
	}
	return used
}
