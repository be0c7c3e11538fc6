bind picorv32 tickrv_lockstep lockstep (.clock(clk), .reset(!resetn), .*);
