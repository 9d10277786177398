# shellcheck shell=sh
# What the peers need: a Java compiler, Curator, Python and kazoo. "make curator" has
# scripts/install-zookeeper.sh read this file, which uses its functions and variables.

curator_version=5.7.1
kazoo_version=2.10.0

have_jdk() { "$(where javac)" -J-XX:TieredStopAtLevel=1 -version 2>&1 | grep -Eq '^javac (1[7-9]|[2-9][0-9])'; }
debian_jdk() { debian_jre jdk; }
upstream_jdk() { upstream_jre jdk; } # Temurin's download has the compiler.

have_curator() { [ -d "$cache/curator" ]; }

debian_curator() {
	unpack libcurator-client-java libcurator-framework-java libcurator-recipes-java libcurator-discovery-java \
		libguava-java libjackson2-annotations-java libjackson2-core-java libjackson2-databind-java
	keep_jars curator curator-client curator-framework curator-recipes curator-x-discovery \
		guava jackson-annotations jackson-core jackson-databind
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
	JAVA_HOME=$("$(where java)" -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java\.home = //p') \
		mvn -B -q --strict-checksums -f "$work/pom.xml" dependency:copy-dependencies \
		-DincludeScope=runtime -DoutputDirectory="$work/curator" >&2 ||
		die "mvn could not download Curator $curator_version"
}

# The peers look for Python in the cache alone, so the system's gets a link there.
have_python() { [ -x "$cache/python/bin/python3" ]; }

link_python() {
	python3 -c 'import ssl' 2>/dev/null && mkdir -p "$work/python/bin" && ln -s "$(command -v python3)" "$work/python/bin/"
}

debian_python() {
	! link_python || return 0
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

upstream_python() { link_python || die "the tests beside kazoo need python3: install it and run this again"; }

have_kazoo() { [ -d "$cache/kazoo" ]; }

debian_kazoo() {
	unpack python3-kazoo python3-six
	mv "$root/usr/lib/python3/dist-packages" "$work/kazoo"
}

upstream_kazoo() {
	python3 -m pip install --quiet --target "$work/kazoo" "kazoo==$kazoo_version" >&2 ||
		die "pip could not download kazoo $kazoo_version"
}

need jdk
need curator
need python
need kazoo
