if [ -e /var/lib/kubelet/caravan-node ] || [ -z "$(find /var/lib/kubelet/ -mindepth 1 -maxdepth 1 ! -name lost+found 2>/dev/null)" ]; then
	echo "no other kubelet has been here"
else
	echo "/var/lib/kubelet holds another kubelet's files; take that off the host, as with kubeadm reset, and empty the directory"
	exit 2
fi
