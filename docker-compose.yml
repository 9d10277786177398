# Three ZooKeeper servers for development, at 127.0.0.1:2181,127.0.0.1:2182,127.0.0.1:2183.
#
#   docker compose up --wait
#   docker compose down --volumes

x-server: &server
  image: ${ZOOKEEPER_IMAGE:-zookeeper:3.9}
  healthcheck:
    # A server names its mode only while it is part of a quorum.
    test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/2181 && printf srvr >&3 && grep -q ^Mode: <&3"]
    interval: 3s
    timeout: 5s
    retries: 3
    start_period: 60s

x-members: &members
  ZOO_SERVERS: >-
    server.1=peer1:2888:3888;2181
    server.2=peer2:2888:3888;2181
    server.3=peer3:2888:3888;2181

services:
  zk1:
    <<: *server
    environment: {<<: *members, ZOO_MY_ID: 1}
    ports: ["127.0.0.1:${ZK1_PORT:-2181}:2181"]
    networks: {default: {}, peers: {aliases: [peer1]}}
  zk2:
    <<: *server
    environment: {<<: *members, ZOO_MY_ID: 2}
    ports: ["127.0.0.1:${ZK2_PORT:-2182}:2181"]
    networks: {default: {}, peers: {aliases: [peer2]}}
  zk3:
    <<: *server
    environment: {<<: *members, ZOO_MY_ID: 3}
    ports: ["127.0.0.1:${ZK3_PORT:-2183}:2181"]
    networks: {default: {}, peers: {aliases: [peer3]}}

networks:
  default: {}
  # The servers talk to each other here alone, so one that is taken off it keeps its clients.
  peers:
    internal: true
