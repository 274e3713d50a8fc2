#!/usr/bin/env bash
# Debian's packages for the cluster test. The test starts its own instances, on loopback, and stops them.
set -euo pipefail

packages=(slurmctld slurmd slurm-client munge openssh-server openssh-client postgresql)
if [ "$(dpkg-query -W -f '${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed)" -lt ${#packages[@]} ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi
