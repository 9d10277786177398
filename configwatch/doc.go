// Package configwatch keeps a typed configuration current from documents in
// ZooKeeper, so that one [Publish] changes every service that shares them.
// [WatchSpring] does the same from the znodes of Spring Cloud Zookeeper.
//
// A [Config] always has a value that has been decoded and validated. A bad
// update shows in its [Status] and in the log, and changes nothing.
//
// # Keys
//
// These rules hold for [YAML], [JSON], [Properties] and Spring's znodes.
//
//   - Case, "-" and "_" do not count in a field's name, so max-pool-size and MAX_POOL_SIZE both
//     set MaxPoolSize. An exact match comes first.
//   - server.port sets the field Port of the field Server.
//   - hosts[0] and shards[1].url set elements of a list. The indexes must count from 0 with no
//     gap, all in one document or context.
//   - A map's keys keep their case. If the map holds plain values or lists, levels.com.shop sets
//     its key "com.shop".
//   - In a map of structs, pools.eu.size sets the entry "eu", and pools[eu.west].size sets "eu.west".
//   - In a map[string]any, extra.a.b sets the entry "b" of the entry "a". If extra.a has a value
//     too, it sets the entry "a.b".
//   - Brackets can stand for a dot anywhere, and can nest: main[bays] is main.bays, and labels[a[2].b] sets
//     the key "a[2].b".
//   - A key that sets nothing adds nothing: no entry to a map, no index to a list, and no value to a pointer.
//
// In YAML and JSON, a key that stands inside a map's own mapping keeps its dots if its value can be the
// whole entry. So "eu.west: {size: 3}" sets the entry "eu.west", and "eu.size: 3" sets the entry "eu". Keys
// that are nested in a map of plain values are joined with dots, and a key in brackets loses them. A list
// that is written out keeps every element, even one whose keys set nothing. A field's own name beats
// another spelling in the same document: beside id, the key _id is unknown.
//
// # Durations and times
//
// A [time.Duration] is written as in Go (1h30m), in whole days (7d), or as in Java (PT2M, P1DT12H).
// YAML and the environment refuse a bare number other than 0. [JSON] and [Properties] say how they
// read one.
//
// A [time.Time] is written as 2024-03-05T10:00:00Z, with a space or a T, or as a date alone. With
// no zone it is in UTC.
//
// # Limits
//
// A document is refused if it is nested more than 100 deep, or has more than 262,144 keys and values
// or 16 MiB of text. That is with YAML's aliases expanded, lists split at their commas, and placeholders
// filled in. One mapping of YAML or JSON may have 10,000 keys. The keys of a whole configuration, with its
// overlays or contexts, may have 300,000 dots and brackets.
//
// YAML is refused before it is parsed if it has more than 200,000 punctuation marks, not counting
// those such as "-" and "." within a word, or a %TAG prefix of 100 characters. So no document takes more
// than a few seconds, or 512 MB.
package configwatch
