bind ibex_top tickrv_lockstep #(.CORE("ibex")) lockstep (.clock(clk_i), .reset(!rst_ni), .*);
