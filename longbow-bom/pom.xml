<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.longbow</groupId>
    <artifactId>longbow-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>longbow-bom</artifactId>
  <packaging>pom</packaging>
  <name>Longbow BOM</name>
  <description>Keeps all of Longbow's libraries at one version.</description>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.longbow</groupId>
        <artifactId>longbow-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.longbow</groupId>
        <artifactId>longbow-sim</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.longbow</groupId>
        <artifactId>longbow-arrow</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.longbow</groupId>
        <artifactId>longbow-parquet</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.longbow</groupId>
        <artifactId>longbow-share</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.longbow</groupId>
        <artifactId>longbow-spark</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.longbow</groupId>
        <artifactId>longbow-cudf</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.longbow</groupId>
        <artifactId>longbow-cli</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <!-- Publishes the list above alone, without the versions that the parent picks for the build. -->
          <groupId>org.codehaus.mojo</groupId>
          <artifactId>flatten-maven-plugin</artifactId>
          <configuration>
            <pomElements>
              <dependencyManagement>interpolate</dependencyManagement>
              <dependencies>remove</dependencies>
            </pomElements>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
