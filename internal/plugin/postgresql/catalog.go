package postgresql

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

const maxCatalogEntries = 200

// catalog is the users and databases that a cluster's file asks for.
type catalog struct {
	// users maps a name to its attributes, and databases a name to its owner.
	users, passwords, databases plugin.Settings
	// former asks for the generated passwords that are being replaced.
	former bool
}

func catalogOf(settings func(target string) plugin.Settings) catalog {
	return catalog{users: settings(usersTarget), passwords: settings(passwordsTarget), databases: settings(databasesTarget)}
}

func (c catalog) userNames() []string { return slices.Sorted(maps.Keys(c.users)) }

func (c catalog) databaseNames() []string { return slices.Sorted(maps.Keys(c.databases)) }

func (c catalog) password(user string) string {
	if given := c.passwords.Text(user); given != "" {
		return given
	}
	label := strings.ReplaceAll(user, "_", "-")
	if c.former {
		return secret.FormerPassword("u-" + label)
	}
	return secret.Password("u-" + label)
}

// databaseOf is the first that a user owns, or else postgres.
func (c catalog) databaseOf(user string) string {
	for _, database := range c.databaseNames() {
		if c.databases.Text(database) == user {
			return database
		}
	}
	return "postgres"
}

func attributesOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ',' || r == ' ' })
}

// command makes PostgreSQL have the catalog, and locks the users that only the other one has.
func (c catalog) command(other catalog) protocol.Command {
	users := map[string][]string{superuser: {"superuser", "createdb", "createrole", "replication", "bypassrls"}}
	for user := range c.users {
		users[user] = append([]string{}, attributesOf(c.users.Text(user))...)
	}
	command := pgctl("catalog")
	command.Env.Vars = map[string]string{"CATALOG": string(document.ValueOf(map[string]any{
		"users": users, "databases": c.databases.Without(), "locked": append([]string{}, c.lacks(other)...),
	}))}
	for user := range users {
		command.Env.Vars["PASSWORD_OF_"+user] = c.password(user)
	}
	return command
}

// lacks lists the users that only another catalog has.
func (c catalog) lacks(other catalog) []string {
	return slices.DeleteFunc(other.userNames(), func(user string) bool { return c.users[user] != "" })
}

func (c catalog) equals(other catalog) bool {
	return maps.Equal(c.users, other.users) && maps.Equal(c.passwords, other.passwords) && maps.Equal(c.databases, other.databases)
}

// summary says what becomes of what only an earlier catalog has.
func (c catalog) summary(earlier catalog) string {
	summary := "set the users and databases up"
	if locked := c.lacks(earlier); len(locked) > 0 {
		summary += "; lock the user " + strings.Join(locked, ", ")
	}
	kept := slices.DeleteFunc(earlier.databaseNames(), func(database string) bool { return c.databases[database] != "" })
	if len(kept) > 0 {
		summary += "; keep the database " + strings.Join(kept, ", ") + ", which only the operation drop-database drops"
	}
	return summary
}

// accessRules lets the nodes in first, and the superuser last, so that a rule of the user's can shut that out.
func accessRules(call *plugin.Call) string {
	rules := call.ClusterSettings(accessTarget)
	text := "hostssl all,replication " + ownRole + " all cert map=nodes\nhost all,replication " + ownRole + " all reject\n"
	if len(rules) == 0 {
		return text + "hostssl all all all scram-sha-256\n"
	}
	return text + rules.Lines("# %s\n%s") + "hostssl all " + superuser + " all scram-sha-256\n"
}

var (
	userName     = regexp.MustCompile(`^[a-z][a-z0-9_]{0,29}$`)
	databaseName = regexp.MustCompile(`^[A-Za-z][\w-]{0,62}$`)
	accessRule   = regexp.MustCompile(`^host(ssl|nossl|gssenc|nogssenc)?( +\S+){4,}$`)
)

func attributes() []string {
	return []string{"login", "createdb", "createrole", "replication", "bypassrls", "superuser"}
}

func checkCatalog(call *plugin.Call) (problems problem.List) {
	for _, target := range []string{usersTarget, passwordsTarget, databasesTarget, accessTarget} {
		for i, group := range call.Cluster.NodeGroups {
			if len(group.NodeConfigs[target]) > 0 {
				problems.Add(cluster.GroupPath(i)+".node_configs."+target, "this is the same on all nodes", "move it to cluster_configs")
			}
		}
		entries := call.Cluster.ClusterConfigs[target]
		if len(entries) > maxCatalogEntries {
			problems.Add("cluster_configs."+target, fmt.Sprintf("it has more than %d entries", maxCatalogEntries), "make the rest with SQL")
			continue
		}
		for _, entry := range slices.Sorted(maps.Keys(entries)) {
			if cause, fix := catalogOf(call.ClusterSettings).checkEntry(target, entry, entries[entry].Text()); cause != "" {
				problems.Add("cluster_configs."+target+"."+entry, cause, fix)
			}
		}
	}
	return problems
}

func (c catalog) checkEntry(target, entry, value string) (cause, fix string) {
	isUser := func(user string) bool { return user == superuser || c.users[user] != "" }
	known := append(c.userNames(), superuser)
	switch {
	case target == usersTarget:
		return checkUser(entry, value)
	case target == passwordsTarget && !isUser(entry):
		return "there is no such user", problem.Suggest(entry, known)
	case target == passwordsTarget && !secret.IsReference(value):
		return "a password must not stand in the file, which others can read",
			"store it with `caravan secret set NAME`, and write {{caravan:secret:NAME}}; or leave it out, and Caravan makes one"
	case target == databasesTarget && (!databaseName.MatchString(entry) || isBuiltIn(entry)):
		return "this is no name for a database of your own", "use up to 63 letters, digits, hyphens and underscores"
	case target == databasesTarget && !isUser(value):
		return "its owner " + problem.Quote(value) + " is not among the users", problem.Suggest(value, known)
	case target == accessTarget && (!accessRule.MatchString(value) || strings.HasSuffix(value, `\`)):
		return "this is no line of pg_hba.conf for TCP", "write it like hostssl shop app 10.0.0.0/8 scram-sha-256"
	}
	return "", ""
}

func isBuiltIn(database string) bool {
	return slices.Contains([]string{"postgres", "template0", "template1"}, database)
}

func checkUser(user, value string) (cause, fix string) {
	switch {
	case slices.Contains([]string{superuser, ownRole, "public", "none"}, user) || strings.HasPrefix(user, "pg_"):
		return "this name is taken", "choose another"
	case !userName.MatchString(user):
		return "this is no name for a user", "use up to 30 lower-case letters, digits and underscores, starting with a letter"
	}
	for _, attribute := range attributesOf(value) {
		if !slices.Contains(attributes(), attribute) {
			return problem.Quote(attribute) + " is no attribute of a user", problem.Suggest(attribute, attributes())
		}
	}
	return "", ""
}
