#!/bin/bash
# Starts ZooKeeper in the image built from Debian's packages.
# The variables and their defaults are those of the official image.
set -euf

# These hold several words each.
read -rd '' -a lines <<<"${ZOO_SERVERS:-server.1=localhost:2888:3888;2181} ${ZOO_CFG_EXTRA:-}" || true
read -rd '' -a flags <<<"${SERVER_JVMFLAGS:-} ${JVMFLAGS:-}" || true

# A mounted file wins.
[ -e /conf/zoo.cfg ] || printf '%s\n' >/conf/zoo.cfg \
	dataDir=/data \
	dataLogDir=/datalog \
	"tickTime=${ZOO_TICK_TIME:-2000}" \
	"initLimit=${ZOO_INIT_LIMIT:-5}" \
	"syncLimit=${ZOO_SYNC_LIMIT:-2}" \
	"maxClientCnxns=${ZOO_MAX_CLIENT_CNXNS:-60}" \
	"standaloneEnabled=${ZOO_STANDALONE_ENABLED:-true}" \
	"admin.enableServer=${ZOO_ADMINSERVER_ENABLED:-true}" \
	"autopurge.purgeInterval=${ZOO_AUTOPURGE_PURGEINTERVAL:-0}" \
	"autopurge.snapRetainCount=${ZOO_AUTOPURGE_SNAPRETAINCOUNT:-3}" \
	"4lw.commands.whitelist=${ZOO_4LW_COMMANDS_WHITELIST:-srvr}" \
	"${lines[@]}"
[ -e /data/myid ] || echo "${ZOO_MY_ID:-1}" >/data/myid

exec java "-Xmx${ZK_SERVER_HEAP:-1000}m" "${flags[@]}" \
	-cp /usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar \
	org.apache.zookeeper.server.quorum.QuorumPeerMain /conf/zoo.cfg
