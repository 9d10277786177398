# shellcheck shell=sh
# Prometheus' own checker of rules. "make promtool" has scripts/install-zookeeper.sh read this file,
# which uses its functions and variables.

have_promtool() { PATH=$cache/promtool:$PATH promtool --version; }

# Older releases of Debian have it in the server's package.
debian_promtool() {
	update_apt
	for package in promtool prometheus; do
		! private_apt apt-cache show "$package" 2>/dev/null | grep -q '^Filename:' || break
	done
	unpack "$package"
	mkdir "$work/promtool"
	mv "$root/usr/bin/promtool" "$work/promtool/"
}

upstream_promtool() { die "the test of the alerts needs promtool on the PATH: install it (the package is prometheus, also in Homebrew) and run this again"; }

need promtool
