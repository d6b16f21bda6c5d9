<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>org.jobfence</groupId>
    <artifactId>jobfence</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>jobfence-launcher</artifactId>
  <description>The jobfence command: front, protocol, options, site config and reports.</description>

  <dependencies>
    <dependency>
      <groupId>org.jobfence</groupId>
      <artifactId>jobfence-enforcer</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
      <version>4.7.7</version>
    </dependency>
    <dependency>
      <groupId>org.tomlj</groupId>
      <artifactId>tomlj</artifactId>
      <version>2.2.0</version>
    </dependency>
    <dependency>
      <groupId>org.apache.commons</groupId>
      <artifactId>commons-text</artifactId>
      <version>1.15.0</version>
    </dependency>
  </dependencies>
</project>
