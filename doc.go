// Package docent lets Go programs coordinate through Apache ZooKeeper. It is to Go what Apache
// Curator is to Java, and Go and Java programs can share a lock. When the network or a server
// fails, Docent tells a lock's holder to stop before anyone else gets that lock.
//
// This package has no code. Connect with package client, and give the client to a recipe:
//
//	c, err := client.Connect(ctx, "zk1:2181,zk2:2181/myapp")
//	if err != nil {
//		return err
//	}
//	defer c.Close()
//
//	return lock.New(c, "/locks/report").Do(ctx, func(ctx context.Context) error {
//		return work(ctx) // ctx ends if the lock is lost
//	})
//
// # Recipes
//
//   - [github.com/zkdocent/docent/lock] lets one process at a time do something, or a limited number.
//   - [github.com/zkdocent/docent/rwlock] admits many readers or one writer.
//   - [github.com/zkdocent/docent/election] keeps one replica in charge.
//   - [github.com/zkdocent/docent/shard] divides partitions among workers.
//   - [github.com/zkdocent/docent/schedule] runs a periodic job on one replica.
//   - [github.com/zkdocent/docent/barrier] makes processes wait for a signal, or for each other.
//   - [github.com/zkdocent/docent/counter] counts, and hands out unique IDs.
//   - [github.com/zkdocent/docent/queue] passes jobs to workers.
//   - [github.com/zkdocent/docent/configwatch] changes settings without a restart.
//   - [github.com/zkdocent/docent/naming] finds the instances of a service.
//
// # Other packages
//
//   - [github.com/zkdocent/docent/client] connects, and reads and writes nodes.
//   - [github.com/zkdocent/docent/zktest] gives your tests a server, and makes it fail.
//   - [github.com/zkdocent/docent/recipes] has the blocks for a recipe of your own.
//   - [github.com/zkdocent/docent/contrib] is a separate module with gRPC, OpenTelemetry and Kerberos.
//
// # Compatibility
//
// A program that follows the documentation of one release works with the next, unless the
// changelog gives an upgrade step. Every later release reads the data that an earlier one has stored.
//
// The [manual] has a tutorial, the concepts, and a page for each recipe.
//
// [manual]: https://github.com/zkdocent/docent#what-do-you-need
package docent
