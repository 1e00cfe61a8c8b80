package secret

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/sys/shell"
)

// MaskValue hides a value if its name or its text suggests a secret.
func MaskValue(name string, value document.Value) document.Value {
	if value != "" && !IsReference(value.Text()) && (IsSensitive(name) || IsSensitive(string(value))) {
		return document.ValueOf(Masked)
	}
	return value
}

// MaskConfigs returns a copy of some settings for someone who may not see secrets.
func MaskConfigs(configs cluster.Configs) cluster.Configs {
	masked := maps.Clone(configs)
	for target, settings := range configs {
		masked[target] = MaskExtra(settings)
	}
	return masked
}

// MaskExtra is MaskConfigs for free-form data, such as the config file that a cluster was converted from.
func MaskExtra(values map[string]document.Value) map[string]document.Value {
	masked := maps.Clone(values)
	for name, value := range values {
		masked[name] = MaskValue(name, value)
	}
	return masked
}

// MaskTexts is MaskExtra for values that are plain text.
func MaskTexts(values map[string]string) map[string]string {
	masked := maps.Clone(values)
	for name, value := range values {
		masked[name] = MaskValue(name, document.ValueOf(value)).Text()
		if len(References(value)) == 0 {
			masked[name] = loginInURL.ReplaceAllString(masked[name], "${1}"+Masked+"@")
		}
	}
	return masked
}

// MaskAddons is MaskConfigs for addons, with their parameters and the scripts that are written into them.
func MaskAddons(addons []cluster.Addon) []cluster.Addon {
	masked := slices.Clone(addons)
	for i, addon := range addons {
		masked[i].Params = MaskTexts(addon.Params)
		if IsSensitive(addon.Content) {
			masked[i].Content = Masked
		}
		masked[i].Script = MaskScript(addon.Script)
		masked[i].Undo = MaskScript(addon.Undo)
	}
	return masked
}

var assignment = regexp.MustCompile(`(` + sensitiveName + `["']?[ \t]*[=: ][ \t]*)\S[^\n]*`)

// MaskScript hides the rest of each line after a word that suggests a secret.
func MaskScript(text string) string { return assignment.ReplaceAllString(text, "${1}"+Masked) }

var (
	secretFlag = regexp.MustCompile(`^--?(?:token|` + sensitiveName + `)$`)
	// secretPair ends at a space, so that the rest of a shell's line stays readable.
	secretPair = regexp.MustCompile(`(` + sensitiveName + `=|--token[=\s]+|\s--?` + sensitiveName + `\s+|(?:^|\s)(?:-u|--user)[=\s]+[^\s:]+:)\S+`)
	// A login is NAME:PASSWORD, in a URL or after one of these flags.
	loginFlag  = regexp.MustCompile(`^(-u|--user)$`)
	loginInURL = regexp.MustCompile(`(://[^\s:/@]*:)[^\s/@]+@`)
)

// MaskCommand writes a command on one line, without the values of flags and variables whose names suggest a secret.
func MaskCommand(args []string) string { return shell.Join(MaskArguments(args)) }

// MaskArguments is MaskCommand for a command that stays a list.
func MaskArguments(args []string) []string {
	masked := make([]string, len(args))
	for i, arg := range args {
		masked[i] = secretPair.ReplaceAllString(arg, "${1}"+Masked)
		masked[i] = loginInURL.ReplaceAllString(masked[i], "${1}"+Masked+"@")
		name, _, hasPassword := strings.Cut(arg, ":")
		switch {
		case i > 0 && secretFlag.MatchString(args[i-1]):
			masked[i] = Masked
		case i > 0 && loginFlag.MatchString(args[i-1]) && hasPassword:
			masked[i] = name + ":" + Masked
		}
	}
	return masked
}

// MaskDiff is Mask for those who may see no secret, even at the cost of hiding more.
func MaskDiff(diff string) string { return MaskScript(privateKey.ReplaceAllString(diff, Masked)) }

// MaskGiven returns what hides the values of some definitions' sensitive settings, under whatever name a file has them.
func MaskGiven(definitions ...*cluster.Cluster) *strings.Replacer {
	var pairs []string
	for _, value := range givenIn(definitions) {
		pairs = append(pairs, value, Masked)
	}
	return strings.NewReplacer(pairs...)
}

func givenIn(definitions []*cluster.Cluster) (values []string) {
	for _, definition := range definitions {
		values = append(values, sensitiveValues(definition.ClusterConfigs)...)
		for _, group := range definition.NodeGroups {
			values = append(values, sensitiveValues(group.NodeConfigs)...)
		}
	}
	// One that begins like another must not leave the rest of that.
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	return values
}

// MaskCluster is MaskConfigs for a whole cluster.
func MaskCluster(c cluster.Cluster) cluster.Cluster {
	c = c.Clone()
	c.ClusterConfigs = MaskConfigs(c.ClusterConfigs)
	c.Extra = MaskExtra(c.Extra)
	c.Addons = MaskAddons(c.Addons)
	for g := range c.NodeGroups {
		group := &c.NodeGroups[g]
		group.NodeConfigs = MaskConfigs(group.NodeConfigs)
		group.Extra = MaskExtra(group.Extra)
		for i := range group.Instances {
			group.Instances[i].Extra = MaskExtra(group.Instances[i].Extra)
		}
	}
	return c
}

// Masked stands for a secret in what users see.
const Masked = "********"

const sensitiveName = `(?i)[\w.-]*(?:password|passwd|secret|requirepass|masterauth|access[._-]?key|api[._-]?key|` +
	`(?:auth|api|access|bearer|session)[._-]?token)[\w.-]*`

var (
	privateKey    = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)
	sensitive     = regexp.MustCompile(sensitiveName)
	sensitiveLine = regexp.MustCompile(`(?m)^([-+ ]?\s*"?` + sensitiveName + `"?[ \t]*[=: ][ \t]*)\S.*$`)
)

// IsSensitive reports whether a setting's name suggests that its value is a secret.
func IsSensitive(name string) bool { return sensitive.MatchString(name) }

// isSensitiveSetting leaves out values as short as "true", which are switches rather than secrets.
func isSensitiveSetting(name, value string) bool {
	return IsSensitive(name) && len(value) > len("false")
}

// SensitiveTexts lists the values whose names suggest a secret.
func SensitiveTexts(values map[string]string) (texts []string) {
	for name, value := range values {
		if isSensitiveSetting(name, value) {
			texts = append(texts, value)
		}
	}
	return texts
}

func sensitiveValues(configs cluster.Configs) (values []string) {
	for _, settings := range configs {
		for name, value := range settings {
			if isSensitiveSetting(name, value.Text()) {
				values = append(values, value.Text())
			}
		}
	}
	return values
}

// Mask hides the placeholders in a config file or its diff, and the values of settings with sensitive names.
func Mask(text string) string {
	return sensitiveLine.ReplaceAllString(placeholder.ReplaceAllString(text, Masked), "${1}"+Masked)
}
