#!/bin/sh
# Puts ZooKeeper and Java, where they are missing, into the user's cache. It needs Go, and no root.
# The argument "kdc" adds MIT Kerberos, for zktest.NewKDC.
# In a clone, the arguments "curator", "promtool" and "spin" go on to scripts under test/.
#
#   DOCENT_SOURCE   "debian" or "upstream"; the default is debian where apt-get exists
#   APACHE_MIRROR   replaces the address of Apache's release archive
#   TEMURIN_MIRROR  replaces the address of Temurin's releases
set -eu

zookeeper_version=3.9.3
zookeeper_sha512=d44d870c1691662efbf1a8baf1859c901b820dc5ff163b36e81beb27b6fbf3cd31b5f1f075697edaaf6d3e7a4cb0cc92f924dcff64b294ef13d535589bdaf143
temurin_version=17.0.16
temurin_build=8

die() {
	printf 'install-zookeeper: %s\n' "$*" >&2
	exit 1
}

has() { command -v "$1" >/dev/null; }

# where asks zktest where it finds something. The module cache has go.work without the modules that it names.
where() { GOWORK=off GOOS='' GOARCH='' go -C "$repository" run -mod=readonly ./zktest/internal/javaenv/where "$1"; }

# A part of the cache has three functions. have_PART succeeds if the part is not
# needed, and debian_PART and upstream_PART build the directory $work/PART.
need() {
	! "have_$1" >/dev/null 2>&1 || return 0
	mkdir -p "$cache"
	work=${work:-$(mktemp -d "$cache/partial.XXXXXX")}
	printf 'install-zookeeper: installing %s (%s) in %s\n' "$1" "$source" "$cache" >&2
	"${source}_$1" "$1"
	mv "$work/$1" "$cache/" 2>/dev/null || true # Another run may have finished first.
	"have_$1" >/dev/null || die "$1 is still not usable: mend any error above, or delete $cache/$1, and run this again"
}

# Being on the PATH is not enough: macOS has stubs that only say that Java is missing.
have_jre() { "$(where java)" -version 2>&1; }
have_zookeeper() { where zookeeper; }
have_kdc() { where kdc; }

private_apt() {
	tool=$1
	shift
	"$tool" -c "$work/apt/conf" -o Dir::State::Lists="$work/apt/lists" -o Dir::Cache="$work/apt/cache" "$@"
}

update_apt() {
	[ ! -d "$work/apt" ] || return 0
	mkdir -p "$work/apt/lists/partial" "$work/apt/cache/archives/partial"
	# The system's hooks act on the system's lists, which stay as they are.
	cat >"$work/apt/conf" <<-CONF
		#clear APT::Update::Pre-Invoke;
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
		Acquire::Languages "none";
		Acquire::Retries "2";
		Dir::Cache::pkgcache "pkgcache.bin";
	CONF
	# One broken third-party source fails the update, yet leaves the lists that matter.
	private_apt apt-get -qq update 2>"$work/apt/log" || true
}

apt_failed() {
	cat "$work/apt/log" >&2
	die "apt-get could not download $*; check the network, or set DOCENT_SOURCE=upstream"
}

# unpack PACKAGE... extracts the packages under $root.
unpack() {
	update_apt
	root=$(mktemp -d "$work/root.XXXXXX")
	(cd "$root" && private_apt apt-get -qq download "$@" 2>>"$work/apt/log") || apt_failed "$@"
	for deb in "$root"/*.deb; do dpkg -x "$deb" "$root"; done
}

# keep_jars PART NAME... takes the named jars from $root.
keep_jars() {
	into=$work/$1
	shift
	mkdir "$into"
	for name; do cp -L "$root/usr/share/java/$name.jar" "$into/"; done
}

debian_zookeeper() {
	unpack libzookeeper-java libcommons-cli-java libcommons-io-java libdropwizard-metrics-java \
		libjctools-java libnetty-java libslf4j-java libsnappy-java
	keep_jars zookeeper zookeeper zookeeper-jute commons-cli commons-io metrics-core jctools-core \
		netty-buffer netty-codec netty-common netty-handler netty-resolver netty-transport \
		netty-transport-native-epoll netty-transport-native-unix-common slf4j-api slf4j-simple snappy-java
}

# debian_jre PART also unpacks the compiler if the part is jdk.
debian_jre() {
	update_apt
	for version in 17 21 25; do
		! private_apt apt-cache show "openjdk-$version-jre-headless" 2>/dev/null | grep -q '^Filename:' || break
	done
	unpack "openjdk-$version-jre-headless" "openjdk-$version-$1-headless"
	home=$(dirname "$(dirname "$(find "$root/usr/lib/jvm" -type f -path '*/bin/java')")")
	# The package's settings are links into /etc, where nothing was installed.
	find "$home" -type l -lname '/*' | while IFS= read -r link; do
		target=$root$(readlink "$link")
		rm "$link"
		[ ! -e "$target" ] || cp -R "$target" "$link"
	done
	mv "$home" "$work/$1"
	# The package's own set-up would build this archive, which halves the time that a JVM takes to start.
	"$work/$1/bin/java" -Xshare:dump >/dev/null
}

# The programs need libraries of their own version, so those come too. zktest points them at lib.
debian_kdc() {
	update_apt
	libraries=$(private_apt apt-cache depends krb5-kdc krb5-admin-server krb5-user libverto-libev1 libverto-libev1t64 |
		sed -En 's/.*Depends: (lib(k|gss|verto|ev|ss2|com-err)[^ ]*)$/\1/p' | sort -u)
	# shellcheck disable=SC2086 # One word for each package.
	unpack krb5-kdc krb5-admin-server krb5-user $libraries
	mkdir -p "$work/kdc/bin" "$work/kdc/lib"
	mv "$root/usr/sbin" "$work/kdc/"
	cp "$root"/usr/bin/kinit* "$work/kdc/bin/kinit"
	find "$root" \( -name 'lib*.so.*' -o -name db2.so \) -exec cp -P {} "$work/kdc/lib/" ';'
}

upstream_kdc() { die "the Kerberos tests need MIT's KDC: install it (Homebrew's krb5, or krb5-server and krb5-workstation) and run this again"; }

# fetch URL BITS SUM extracts a tarball with that SHA sum into $root, less its top directory.
fetch() {
	root=$(mktemp -d "$work/root.XXXXXX")
	has curl || die "curl is needed to download $1"
	curl -fsSL --retry 2 --connect-timeout 20 -o "$root.tgz" "$1" || die "could not download $1"
	sum=$(if has "sha$2sum"; then "sha$2sum"; else shasum -a "$2"; fi <"$root.tgz")
	[ "${sum%% *}" = "$3" ] || die "$1 has SHA-$2 ${sum%% *}, not $3"
	tar -xzf "$root.tgz" -C "$root" --strip-components=1
}

upstream_zookeeper() {
	mirror=${APACHE_MIRROR:-https://archive.apache.org/dist}
	fetch "$mirror/zookeeper/zookeeper-$zookeeper_version/apache-zookeeper-$zookeeper_version-bin.tar.gz" \
		512 "$zookeeper_sha512"
	mv "$root/lib" "$work/zookeeper"
}

upstream_jre() {
	case $(uname -sm) in
	'Linux x86_64') platform=x64_linux sha256=166774efcf0f722f2ee18eba0039de2d685b350ee14d7b69e6f83437dafd2af1 ;;
	'Linux aarch64') platform=aarch64_linux sha256=423416447885d9e45f96dd9e0b2c1367da5e1b0353e187cfdf9388c9820ac147 ;;
	'Darwin x86_64') platform=x64_mac sha256=ca5700c5d13124467ae52e1609881d7ce45d974870b18c3382ea8b7ae69d0f00 ;;
	'Darwin arm64') platform=aarch64_mac sha256=f9845abc8403f1d489402201064e7b9f2c57605d8717b85a95a15d94f882eeb7 ;;
	*) die "no Java is known for $(uname -sm): install JDK 17 or later and run this again" ;;
	esac
	mirror=${TEMURIN_MIRROR:-https://github.com/adoptium/temurin17-binaries/releases/download}
	fetch "$mirror/jdk-$temurin_version%2B$temurin_build/OpenJDK17U-jdk_${platform}_hotspot_${temurin_version}_$temurin_build.tar.gz" \
		256 "$sha256"
	[ ! -d "$root/Contents/Home" ] || root=$root/Contents/Home
	"$root/bin/java" -version >/dev/null 2>&1 ||
		die "Temurin does not run on this system: install JDK 17 or later and run this again"
	mv "$root" "$work/$1"
}

repository=$(dirname "$0")/..
cache=$(where cache)
[ -f /etc/debian_version ] && has apt-get && source=debian || source=upstream
source=${DOCENT_SOURCE:-$source}
case $source in
debian | upstream) ;;
*) die "DOCENT_SOURCE is \"$source\", not debian or upstream" ;;
esac

work=
trap '[ -z "$work" ] || rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

case $* in
'') need jre ;;
kdc)
	need jre
	need kdc
	;;
curator) . "$repository/test/curatortest/install.sh" ;;
promtool) . "$repository/test/prometheus/install.sh" ;;
spin) . "$repository/test/model/install.sh" ;;
*) die "usage: install-zookeeper.sh [kdc | curator | promtool | spin]" ;;
esac
need zookeeper
