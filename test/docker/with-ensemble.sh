#!/bin/sh
# Runs a command beside a fresh three-server ensemble in Docker, and then takes that down.
# The command finds it through ZKTEST_SERVERS and, in test/dockertest, DOCENT_DOCKER_PROJECT.
#
#   DOCENT_DOCKER_PORT   the first of three ports on 127.0.0.1; the default is 6181
#   DOCENT_DOCKER_NET    the first three bytes of the peers' addresses; the default is 10.213.(port mod 256)
#   ZOOKEEPER_IMAGE      the image to run; the default is what docker/image.sh prints
set -eu

here=$(dirname "$0")

say() { printf 'with-ensemble: %s\n' "$*" >&2; }

die() {
	say "$@"
	exit 1
}

has() { command -v "$1" >/dev/null; }

compose() {
	$compose_command -p "$DOCENT_DOCKER_PROJECT" -f "$here/../../docker-compose.yml" -f "$here/compose.test.yml" "$@"
}

containers() { docker ps --quiet --filter "label=com.docker.compose.project=$DOCENT_DOCKER_PROJECT" "$@"; }

# Compose 1 has no "up --wait".
await_health() {
	deadline=$(($(date +%s) + 120))
	until [ "$(containers --filter health=healthy | wc -l)" -eq 3 ]; do
		if [ -n "$(containers --filter status=exited)" ] || [ "$(date +%s)" -gt "$deadline" ]; then
			compose logs --tail 30 >&2
			die "the servers did not become healthy"
		fi
		sleep 1
	done
}

# quietly shows a command's output only if it fails.
quietly() {
	output=$("$@" 2>&1) || {
		printf '%s\n' "$output" >&2
		return 1
	}
}

down() {
	# Some engines cannot stop a paused container.
	for container in $(containers --filter status=paused); do
		quietly docker unpause "$container" || true
	done
	quietly compose down --volumes --remove-orphans --timeout 0
}

[ $# -gt 0 ] || die "usage: with-ensemble.sh COMMAND [ARGUMENT...]"
quietly docker version || die "no Docker engine answers"
if docker compose version >/dev/null 2>&1; then
	compose_command="docker compose"
elif has docker-compose; then
	compose_command=docker-compose
else
	die "install Docker's Compose plugin, or docker-compose 1.27 or later"
fi

ZK1_PORT=${DOCENT_DOCKER_PORT:-6181}
case $ZK1_PORT in
0* | *[!0-9]* | ??????*) false ;;
*) [ "$ZK1_PORT" -le 65533 ] ;;
esac || die "DOCENT_DOCKER_PORT is \"$ZK1_PORT\", not a port from 1 to 65533"
ZK2_PORT=$((ZK1_PORT + 1))
ZK3_PORT=$((ZK1_PORT + 2))
ZKTEST_SERVERS=127.0.0.1:$ZK1_PORT,127.0.0.1:$ZK2_PORT,127.0.0.1:$ZK3_PORT
DOCENT_DOCKER_PROJECT=docent-test-$ZK1_PORT
DOCENT_DOCKER_NET=${DOCENT_DOCKER_NET:-10.213.$((ZK1_PORT % 256))}
ZOOKEEPER_IMAGE=${ZOOKEEPER_IMAGE:-$(sh "$here/../../docker/image.sh")}
export ZK1_PORT ZK2_PORT ZK3_PORT ZKTEST_SERVERS DOCENT_DOCKER_PROJECT DOCENT_DOCKER_NET ZOOKEEPER_IMAGE

# Runs on the same ports take turns.
if has flock; then
	locks=${XDG_CACHE_HOME:-$HOME/.cache}/docent
	mkdir -p "$locks"
	exec 9>"$locks/$DOCENT_DOCKER_PROJECT.lock"
	flock -n 9 || {
		say "waiting for another run on port $ZK1_PORT; DOCENT_DOCKER_PORT chooses another"
		flock 9
	}
fi

trap 'trap "" HUP INT TERM; down' EXIT
trap 'exit 130' HUP INT TERM
down # what a run that was killed outright has left
quietly compose up --detach
await_health
say "$ZOOKEEPER_IMAGE serves at $ZKTEST_SERVERS"
"$@" 9>&-
