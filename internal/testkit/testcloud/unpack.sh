#!/bin/bash
# Usage: unpack.sh DIRECTORY
# Unpacks Debian's OpenStack and MariaDB there, with what the machine lacks of their dependencies. No package's script runs.
set -euo pipefail
root=$(realpath -m "$1")
mkdir -p "$root/debs"
cd "$root/debs"
packages=(python3-{keystone,placement,glance,nova,neutron,cinder,pymysql} mariadb-{server,client}-core)
mapfile -t missing < <(apt-get -s --no-install-recommends install "${packages[@]}" | awk '/^Inst/ { print $2 }')
# These are wanted for their api-paste.ini alone, so their dependencies are left out.
apt-get -qq -o APT::Sandbox::User=root download "${missing[@]}" {glance,nova,neutron,cinder}-common
printf '%s\n' ./*.deb | xargs -P 2 -I {} dpkg-deb -x {} "$root"
cd "$root"
rm -r debs
touch unpacked
