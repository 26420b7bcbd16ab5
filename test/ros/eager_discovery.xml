<?xml version="1.0" encoding="UTF-8"?>
<!--
  A starting process often misses Fast DDS's first greeting, and knows nothing of its peer until
  that next announces itself, by default up to 3 s later. The tests' own process does so at once.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="tests" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>100000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
