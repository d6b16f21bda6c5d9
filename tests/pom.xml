<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>org.jobfence</groupId>
    <artifactId>jobfence</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>jobfence-tests</artifactId>
  <description>The built command, tested from outside on real kernels.</description>
</project>
