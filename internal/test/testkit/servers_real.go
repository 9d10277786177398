//go:build zookeeper

package testkit

const realServers = true
