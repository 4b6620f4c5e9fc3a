# shellcheck shell=bash
# Read before every script that a test runs in the guest. The script starts in an
# empty directory, and fails with its first command that does.
set -Eeuo pipefail
trap 'echo "failed: $BASH_COMMAND"' ERR
set -m # each background job is a process group, which ends with the script
end_jobs() { for job in $(jobs -p); do kill -- "-$job" 2>/dev/null || true; done; }
trap end_jobs EXIT
cd "$(mktemp -d /var/tmp/test.XXXXXX)"

# await COMMAND...: repeat COMMAND until it succeeds.
await() {
	local deadline=$((SECONDS + 180))
	until "$@"; do
		((SECONDS < deadline)) || { echo "gave up waiting for: $*"; return 1; }
		sleep 0.3
	done
}

# not COMMAND...: like `!`, whose failure set -e would ignore.
not() { if "$@"; then return 1; fi; }

# exits STATUS COMMAND...: COMMAND ends with STATUS. Its output is left in $out.
exits() {
	local want=$1 got=0
	shift
	out=$("$@" 2>&1) || got=$?
	[ "$got" = "$want" ] || { printf '%s\nexit status %s, not %s: %s\n' "$out" "$got" "$want" "$*"; return 1; }
}

# said PATTERN: the last command of `exits` printed a line that matches.
said() { grep -Eq -- "$1" <<<"$out" || { printf '%s\nno line matches: %s\n' "$out" "$1"; return 1; }; }

# is STATE RUN: the probe finds RUN alive or dead.
is() {
	local -A status=([alive]=0 [dead]=1)
	exits "${status[$1]}" swarph-jail alive "$2" >/dev/null
}

# cgroups lists the cgroups of jails with limits.
cgroups() { find /sys/fs/cgroup -name 'swarph-jail-????????????????*' -prune 2>/dev/null || true; }
no_cgroups() { [ -z "$(cgroups)" ]; }
