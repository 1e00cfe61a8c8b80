# Argument: the kubelet's failSwapOn. This only warns, as a pre-process script may turn swap off.
if [ "$(wc -l </proc/swaps)" -le 1 ]; then
	echo "swap is off"
elif [ "$1" = false ]; then
	echo "swap is on, and the kubelet is told to allow that"
else
	echo "swap is on, so the kubelet will not start; run swapoff -a and take it out of /etc/fstab, or set kubelet.failSwapOn to false"
	exit 1
fi
