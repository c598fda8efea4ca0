<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.longbow</groupId>
    <artifactId>longbow-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>longbow-cudf</artifactId>
  <name>Longbow cuDF</name>
  <description>Batches as cuDF tables, and back, without a copy.</description>

  <dependencies>
    <dependency>
      <groupId>dev.longbow</groupId>
      <artifactId>longbow-arrow</artifactId>
    </dependency>
    <dependency>
      <groupId>ai.rapids</groupId>
      <artifactId>cudf</artifactId>
      <classifier>cuda13</classifier>
    </dependency>
    <dependency>
      <groupId>dev.longbow</groupId>
      <artifactId>longbow-share</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.longbow</groupId>
      <artifactId>longbow-sim</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.longbow</groupId>
      <artifactId>longbow-sim</artifactId>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.longbow</groupId>
      <artifactId>longbow-arrow</artifactId>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-memory-unsafe</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
