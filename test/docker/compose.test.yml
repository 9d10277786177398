# Laid over docker-compose.yml, this makes the servers like the one that zktest starts.

x-server: &server
  environment:
    # Addresses and not names: Docker forgets the name of a container that is down,
    # and an election would wait for every look-up of it on the host's resolver.
    ZOO_SERVERS: >-
      server.1=${DOCENT_DOCKER_NET}.11:2888:3888;2181
      server.2=${DOCENT_DOCKER_NET}.12:2888:3888;2181
      server.3=${DOCENT_DOCKER_NET}.13:2888:3888;2181
    ZOO_TICK_TIME: 100
    ZOO_INIT_LIMIT: 100
    # A server that is cut off goes on answering for six seconds, longer than a short session lasts.
    ZOO_SYNC_LIMIT: 60
    ZOO_MAX_CLIENT_CNXNS: 0
    ZOO_ADMINSERVER_ENABLED: "false"
    ZOO_4LW_COMMANDS_WHITELIST: srvr,mntr
    # forceSnapshotSync covers the gap that a follower can leave in its log when it rejoins.
    # quorumListenOnAllIPs lets a server start while it is off its peers' network.
    ZOO_CFG_EXTRA: >-
      maxSessionTimeout=600000
      forceSync=no
      forceSnapshotSync=true
      preAllocSize=1024
      clientPortListenBacklog=1024
      quorumListenOnAllIPs=true
    JVMFLAGS: >-
      -XX:TieredStopAtLevel=1
      -XX:+UseSerialGC
      -Dzookeeper.extendedTypesEnabled=true
      -Dzookeeper.fastleader.maxNotificationInterval=400
      -Dznode.container.checkIntervalMs=200
      -Dznode.container.maxPerMinute=1000000

services:
  zk1:
    <<: *server
    networks: {peers: {ipv4_address: "${DOCENT_DOCKER_NET}.11"}}
  zk2:
    <<: *server
    networks: {peers: {ipv4_address: "${DOCENT_DOCKER_NET}.12"}}
  zk3:
    <<: *server
    networks: {peers: {ipv4_address: "${DOCENT_DOCKER_NET}.13"}}

networks:
  peers:
    internal: true
    ipam:
      config: [{subnet: "${DOCENT_DOCKER_NET}.0/24"}]
