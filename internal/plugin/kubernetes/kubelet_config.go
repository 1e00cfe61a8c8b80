package kubernetes

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

// kubeletFields are those of a KubeletConfiguration that users may set. The kubelet starts in spite of one that it does not know.
const kubeletFields = `address allowedUnsafeSysctls clusterDNS configMapAndSecretChangeDetectionStrategy containerLogMaxFiles
containerLogMaxSize containerLogMaxWorkers containerLogMonitorInterval contentType cpuCFSQuota cpuCFSQuotaPeriod cpuManagerPolicy
cpuManagerReconcilePeriod crashLoopBackOff enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery enforceNodeAllocatable eventBurst
eventRecordQPS evictionMaxPodGracePeriod evictionPressureTransitionPeriod failCgroupV1 failSwapOn featureGates fileCheckFrequency
hairpinMode httpCheckFrequency imageGCHighThresholdPercent imageGCLowThresholdPercent imageMaximumGCAge imageMinimumGCAge
imagePullCredentialsVerificationPolicy iptablesDropBit iptablesMasqueradeBit kernelMemcgNotification kubeAPIBurst kubeAPIQPS
kubeReservedCgroup kubeletCgroups localStorageCapacityIsolation logging makeIPTablesUtilChains maxOpenFiles maxParallelImagePulls maxPods
memoryManagerPolicy memorySwap memoryThrottlingFactor mergeDefaultEvictionSettings nodeLeaseDurationSeconds nodeStatusMaxImages
nodeStatusReportFrequency nodeStatusUpdateFrequency oomScoreAdj podLogsDir podPidsLimit podsPerCore preloadedImagesVerificationAllowlist
protectKernelDefaults providerID readOnlyPort registryBurst registryPullQPS reservedMemory reservedSystemCPUs resolvConf runOnce
runtimeRequestTimeout seccompDefault serializeImagePulls showHiddenMetricsForVersion shutdownGracePeriod shutdownGracePeriodByPodPriority
shutdownGracePeriodCriticalPods singleProcessOOMKill staticPodPath staticPodURL staticPodURLHeader streamingConnectionIdleTimeout
syncFrequency systemCgroups systemReservedCgroup tlsCipherSuites tlsMinVersion topologyManagerPolicy topologyManagerScope tracing
userNamespaces volumePluginDir volumeStatsAggPeriod ` + kubeletTextMaps

// kubeletTextMaps are the fields whose values are all text, and whose keys may have dots.
const kubeletTextMaps = `cpuManagerPolicyOptions evictionHard evictionMinimumReclaim evictionSoft evictionSoftGracePeriod kubeReserved
qosReserved systemReserved topologyManagerPolicyOptions`

func holdsJSON(text string) bool { return strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") }

func checkKubeletSetting(setting, text string) (cause, fix string) {
	field, _, _ := strings.Cut(setting, ".")
	known := strings.Fields(kubeletFields)
	isReserved := plugin.Description{Targets: targets()}.Reserves(kubelet, setting)
	switch {
	case isReserved:
	case !slices.Contains(known, field) && problem.Nearest(field, known) != "":
		return "the kubelet has no such field", problem.Suggest(field, known)
	case !slices.Contains(known, field):
		return "the kubelet has no such field", "use one of a KubeletConfiguration; flags go under " + kubeletFlagsTarget
	case holdsJSON(text) && !json.Valid([]byte(text)):
		return "this is not JSON", `write a list as '["a", "b"]'`
	}
	return "", ""
}

// withKubeletSettings writes the user's settings over a configuration. A dot in a name leads into a field.
func withKubeletSettings(config map[string]any, settings plugin.Settings) map[string]any {
	for _, setting := range slices.Sorted(maps.Keys(settings)) {
		path := strings.Split(setting, ".")
		var value any = settings[setting]
		text := settings.Text(setting)
		switch {
		case holdsJSON(text):
			_ = json.Unmarshal([]byte(text), &value)
		case slices.Contains(strings.Fields(kubeletTextMaps), path[0]):
			path = strings.SplitN(setting, ".", 2)
			value = document.ValueOf(text)
		}
		setIn(config, path, value)
	}
	return config
}

func setIn(object map[string]any, path []string, value any) {
	if len(path) == 1 {
		object[path[0]] = value
		return
	}
	inner, exists := object[path[0]].(map[string]any)
	if !exists {
		inner = map[string]any{}
		object[path[0]] = inner
	}
	setIn(inner, path[1:], value)
}
