// Package bench races Docent against Curator and the driver's zk.Lock. It has
// only benchmarks; run them with "make bench". README.md says how they measure.
package bench
