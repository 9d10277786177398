#!/bin/sh
# Puts what the tests need, if it is missing, into the user's cache. It needs no root.
#
#   install-zookeeper.sh           ZooKeeper and Java
#   install-zookeeper.sh curator   also the peers of Docent's own tests: Curator, a Java compiler, kazoo
#
#   DOCENT_SOURCE   "debian" or "upstream"; the default is debian where apt-get exists
#   APACHE_MIRROR   replaces the address of Apache's release archive
#   TEMURIN_MIRROR  replaces the address of Temurin's releases
#
# internal/javaenv looks in the same places, in the same order, as the have_ functions.
set -eu

zookeeper_version=3.9.3
zookeeper_sha512=d44d870c1691662efbf1a8baf1859c901b820dc5ff163b36e81beb27b6fbf3cd31b5f1f075697edaaf6d3e7a4cb0cc92f924dcff64b294ef13d535589bdaf143
curator_version=5.7.1
kazoo_version=2.10.0
temurin_version=17.0.16
temurin_build=8

die() {
	printf 'install-zookeeper: %s\n' "$*" >&2
	exit 1
}

has() { command -v "$1" >/dev/null; }

# What is there already

java_tool() {
	for candidate in "$cache/jdk/bin/$1" "$cache/jre/bin/$1" ${JAVA_HOME:+"$JAVA_HOME/bin/$1"}; do
		if [ -x "$candidate" ]; then
			printf '%s\n' "$candidate"
			return
		fi
	done
	printf '%s\n' "$1"
}

# Being on the PATH is not enough: macOS has stubs that only say that Java is missing.
have_jre() { "$(java_tool java)" -version >/dev/null 2>&1; }

have_jdk() {
	"$(java_tool javac)" -J-XX:TieredStopAtLevel=1 -version 2>&1 | grep -Eq '^javac (1[7-9]|[2-9][0-9])'
}

system_has_jars() {
	for name; do
		[ -f "/usr/share/java/$name.jar" ] || return 1
	done
}

have_zookeeper() {
	[ -n "${ZOOKEEPER_HOME:-}" ] || [ -d "$cache/zookeeper" ] ||
		system_has_jars zookeeper netty-codec netty-resolver slf4j-simple
}

have_curator() {
	[ -d "$cache/curator" ] ||
		system_has_jars curator-client curator-framework curator-recipes curator-x-discovery \
			guava jackson-annotations jackson-core jackson-databind
}

have_python() { [ -d "$cache/python" ] || python3 -c 'import ssl' >/dev/null 2>&1; }

have_kazoo() { [ -d "$cache/kazoo" ]; }

# Debian's packages. Each SOURCE_PART function builds the directory $work/PART.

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
	for deb in "$root"/*.deb; do
		dpkg -x "$deb" "$root"
	done
}

# keep_jars PART NAME... takes the named jars from $root.
keep_jars() {
	mkdir "$work/$1"
	into=$work/$1
	shift
	for name; do
		cp -L "$root/usr/share/java/$name.jar" "$into/"
	done
}

debian_zookeeper() {
	unpack libzookeeper-java libcommons-cli-java libcommons-io-java libdropwizard-metrics-java \
		libjctools-java libnetty-java libslf4j-java libsnappy-java
	keep_jars zookeeper zookeeper zookeeper-jute commons-cli commons-io metrics-core jctools-core \
		netty-buffer netty-codec netty-common netty-handler netty-resolver netty-transport \
		netty-transport-native-epoll netty-transport-native-unix-common slf4j-api slf4j-simple snappy-java
}

debian_curator() {
	unpack libcurator-client-java libcurator-framework-java libcurator-recipes-java libcurator-discovery-java \
		libguava-java libjackson2-annotations-java libjackson2-core-java libjackson2-databind-java
	keep_jars curator curator-client curator-framework curator-recipes curator-x-discovery \
		guava jackson-annotations jackson-core jackson-databind
}

debian_python() {
	update_apt
	python=$(private_apt apt-cache depends python3-minimal | sed -n 's/.*Depends: \(python3\.[0-9]*\)-minimal/\1/p')
	unpack "$python-minimal" "lib$python-minimal" "lib$python-stdlib" libexpat1
	mv "$root/usr" "$work/python"
	find "$work/python" "$root" -name 'libexpat.so.1' -exec cp -L {} "$work/python/bin/" ';'
	cat >"$work/python/bin/python3" <<-WRAPPER
		#!/bin/sh
		LD_LIBRARY_PATH=\${0%/*} exec "\${0%/*}/$python" "\$@"
	WRAPPER
	chmod +x "$work/python/bin/python3"
}

debian_kazoo() {
	unpack python3-kazoo python3-six
	mv "$root/usr/lib/python3/dist-packages" "$work/kazoo"
}

debian_java() {
	update_apt
	for version in 17 21 25 none; do
		if private_apt apt-cache show "openjdk-$version-jre-headless" 2>/dev/null | grep -q '^Filename:'; then
			break
		fi
	done
	[ "$version" != none ] || apt_failed "OpenJDK 17 or later"
	if [ "$1" = jdk ]; then
		unpack "openjdk-$version-jre-headless" "openjdk-$version-jdk-headless"
	else
		unpack "openjdk-$version-jre-headless"
	fi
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

debian_jre() { debian_java jre; }
debian_jdk() { debian_java jdk; }

# Upstream releases

# fetch URL BITS SUM extracts a tarball with that SHA sum into $root, less its top directory.
fetch() {
	root=$(mktemp -d "$work/root.XXXXXX")
	has curl || die "curl is needed to download $1"
	curl -fsSL --retry 2 --connect-timeout 20 -o "$root.tgz" "$1" || die "could not download $1"
	if has "sha$2sum"; then
		sum=$("sha$2sum" <"$root.tgz")
	else
		sum=$(shasum -a "$2" <"$root.tgz")
	fi
	[ "${sum%% *}" = "$3" ] || die "$1 has SHA-$2 ${sum%% *}, not $3"
	tar -xzf "$root.tgz" -C "$root" --strip-components=1
}

upstream_zookeeper() {
	mirror=${APACHE_MIRROR:-https://archive.apache.org/dist}
	fetch "$mirror/zookeeper/zookeeper-$zookeeper_version/apache-zookeeper-$zookeeper_version-bin.tar.gz" \
		512 "$zookeeper_sha512"
	mv "$root/lib" "$work/zookeeper"
}

upstream_curator() {
	has mvn || die "Curator's jars come through Maven: install mvn and run this again"
	# ZooKeeper's own jars and its logger are on the class path already.
	cat >"$work/pom.xml" <<-POM
		<project>
		  <modelVersion>4.0.0</modelVersion>
		  <groupId>docent</groupId><artifactId>curator</artifactId><version>0</version>
		  <dependencies>
		    <dependency>
		      <groupId>org.apache.curator</groupId><artifactId>curator-x-discovery</artifactId>
		      <version>$curator_version</version>
		      <exclusions>
		        <exclusion><groupId>org.apache.zookeeper</groupId><artifactId>*</artifactId></exclusion>
		        <exclusion><groupId>org.slf4j</groupId><artifactId>*</artifactId></exclusion>
		      </exclusions>
		    </dependency>
		  </dependencies>
		</project>
	POM
	JAVA_HOME=$("$(java_tool java)" -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java\.home = //p') \
		mvn -B -q --strict-checksums -f "$work/pom.xml" dependency:copy-dependencies \
		-DincludeScope=runtime -DoutputDirectory="$work/curator" >&2 ||
		die "mvn could not download Curator $curator_version"
}

upstream_python() { die "the tests beside kazoo need python3: install it and run this again"; }

upstream_kazoo() {
	python3 -m pip install --quiet --target "$work/kazoo" "kazoo==$kazoo_version" >&2 ||
		die "pip could not download kazoo $kazoo_version"
}

# One download serves for both parts: a JDK runs a server too.
upstream_java() {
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

upstream_jre() { upstream_java jre; }
upstream_jdk() { upstream_java jdk; }

# need PART builds a missing part aside and moves it into the cache in one step.
need() {
	if "have_$1"; then
		return
	fi
	if [ -z "$work" ]; then
		mkdir -p "$cache"
		work=$(mktemp -d "$cache/partial.XXXXXX")
	fi
	printf 'install-zookeeper: installing %s (%s) in %s\n' "$1" "$source" "$cache" >&2
	"${source}_$1"
	# The move fails if another run has finished first, which is as good.
	mv "$work/$1" "$cache/" 2>/dev/null || "have_$1" || die "could not replace $cache/$1: delete it and run this again"
}

# This is Go's os.UserCacheDir.
case $(uname -s) in
Darwin) cache=$HOME/Library/Caches/docent ;;
*) cache=${XDG_CACHE_HOME:-$HOME/.cache}/docent ;;
esac
case $cache in
/*) ;;
*) die "the cache directory $cache is not an absolute path" ;;
esac

source=upstream
if [ -f /etc/debian_version ] && has apt-get; then
	source=debian
fi
source=${DOCENT_SOURCE:-$source}
case $source in
debian | upstream) ;;
*) die "DOCENT_SOURCE is \"$source\", not debian or upstream" ;;
esac

work=
trap '[ -z "$work" ] || rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

case $* in
'')
	need jre
	need zookeeper
	;;
curator)
	need jdk
	need zookeeper
	need curator
	need python
	need kazoo
	;;
*) die "usage: install-zookeeper.sh [curator]" ;;
esac
