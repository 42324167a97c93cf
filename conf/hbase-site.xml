<?xml version="1.0" encoding="UTF-8"?>
<!--
  HBase server settings for tables that take a row per device per second.
  Merge them into the hbase-site.xml of each master and region server; none belongs in
  hbase-env.sh. "Default" is the value in hbase-default.xml of HBase 2.6.1.
-->
<configuration>
  <property>
    <name>hbase.hregion.max.filesize</name>
    <value>21474836480</value>
    <description>Default: 10737418240. The tables are split by bucket already, and a region that
      splits leaves an older half that takes no more writes. 20 GiB keeps regions few.</description>
  </property>
  <property>
    <name>hbase.hregion.memstore.flush.size</name>
    <value>134217728</value>
    <description>Default: 134217728. Stated because it sizes a cluster: a server carries
      heap x memstore share / flush size regions that take writes, 38 for 16 GiB with the
      share below.</description>
  </property>
  <property>
    <name>hbase.hstore.compactionThreshold</name>
    <value>5</value>
    <description>Default: 3. Rows never change, so merging files sooner only rewrites them more
      often; a scan by time skips most files by their key range.</description>
  </property>
  <property>
    <name>hbase.hstore.compaction.max.size</name>
    <value>4294967296</value>
    <description>Default: 9223372036854775807. The region size divided by the threshold: large,
      old files stay out of minor compactions.</description>
  </property>
  <property>
    <name>hbase.hregion.majorcompaction</name>
    <value>604800000</value>
    <description>Default: 604800000. Weekly; this is what frees the space of purged rows. With
      regions over 100 GB, set 0 and compact by hand off-peak.</description>
  </property>
  <property>
    <name>hbase.hregion.majorcompaction.jitter</name>
    <value>0.50</value>
    <description>Default: 0.50. The regions of a salted table are made together, and would
      otherwise all compact together.</description>
  </property>
  <property>
    <name>hfile.block.cache.size</name>
    <value>0.5</value>
    <description>Default: 0.4. Dashboards read the same recent hours again and again. This and the
      memstore share may not sum to more than 0.8; where few read, keep 0.4 for both.</description>
  </property>
  <property>
    <name>hbase.regionserver.global.memstore.size</name>
    <value>0.3</value>
    <description>Unset by default, which means 0.4. Gives the block cache its share.</description>
  </property>
  <property>
    <name>hbase.regionserver.handler.count</name>
    <value>100</value>
    <description>Default: 30. Each batch of each gateway holds a handler until the log is synced;
      small, frequent batches need many, and cost little memory each.</description>
  </property>
  <property>
    <name>hbase.zookeeper.property.maxClientCnxns</name>
    <value>1000</value>
    <description>Default: 300. The limit is per client address, and a host that runs Thrift servers
      and Phoenix clients opens many. It applies only where HBase manages ZooKeeper; otherwise set
      maxClientCnxns in zoo.cfg.</description>
  </property>

  <!--
    With more than 20 GB of memory for a region server, keep the heap below that and move the
    cache off it: hbase.bucketcache.ioengine = offheap, hbase.bucketcache.size in MB.

    On HDFS, dfs.client.read.shortcircuit and dfs.client.hedged.read.threadpool.size shorten reads.

    Phoenix secondary indexes need hbase.regionserver.wal.codec = IndexedWALEditCodec, but puts
    through Thrift bypass them: do not index these tables.

    Leave hbase.table.sanity.checks on. Turning it off only makes warnings of real errors.
  -->
</configuration>
