# Argument: the cgroup driver.
if [ "$1" = systemd ] && [ ! -d /run/systemd/system ]; then
	echo "systemd does not run this host; set containerd.cgroup-driver to cgroupfs"
	exit 2
fi
version=2
[ -e /sys/fs/cgroup/cgroup.controllers ] || version=1
missing=
for controller in cpu cpuset memory pids; do
	grep -qsw $controller /sys/fs/cgroup/cgroup.controllers || [ -e /sys/fs/cgroup/$controller/tasks ] || missing="$missing $controller"
done
if [ -n "$missing" ]; then
	echo "its cgroups lack the controllers$missing; turn them on in the kernel's command line, as with cgroup_enable=memory"
	exit 2
fi
echo "cgroups of version $version, with the controllers that pods need"
