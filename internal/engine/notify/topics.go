package notify

import (
	"maps"
	"slices"

	"caravan/internal/document/glob"
	"caravan/internal/wire"
)

// choices maps each word that a document may list under topics to the topics that it stands for.
func choices() map[string][]string {
	words := map[string][]string{
		"changes":   {wire.TopicChangeFailed},
		"health":    {wire.TopicHealthYellow, wire.TopicHealthRed, wire.TopicHealthRecovered},
		"backups":   {wire.TopicBackupFailed, wire.TopicBackupVerificationFailed},
		"approvals": {wire.TopicApprovalRequested, wire.TopicApprovalGranted, wire.TopicApprovalOverridden},
	}
	grouped := slices.Concat(slices.Collect(maps.Values(words))...)
	for _, topic := range append(grouped, wire.TopicBackupSucceeded) {
		words[topic] = []string{topic}
	}
	return words
}

func wants(notification wire.Notification, notice wire.Notice) bool {
	words := choices()
	hasTopic := func(word string) bool { return slices.Contains(words[word], notice.Topic) }
	if !slices.ContainsFunc(notification.Topics, hasTopic) {
		return false
	}
	hasCluster := func(pattern string) bool { return glob.Compile(pattern)(notice.Cluster) }
	return len(notification.Clusters) == 0 || slices.ContainsFunc(notification.Clusters, hasCluster)
}
