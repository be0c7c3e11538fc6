// What passes between the bench and the core under test.
package bench_pkg;
  localparam logic [31:0] ResetAddress = `RESET_ADDRESS;
  localparam logic [31:0] Finisher = 32'h0010_0000;

  // A request is accepted at once.
  typedef struct packed {
    logic        valid;
    logic        write;
    logic [3:0]  bytes;
    logic [31:0] address;
    logic [31:0] data;
  } request_t;

  typedef struct packed {
    logic        valid;
    logic        error;
    logic [31:0] data;
  } answer_t;

  // An instruction begins to execute.
  typedef struct packed {
    logic        valid;
    logic [31:0] pc;
  } start_t;

  // A register is written: x0 to x31, then f0 to f31.
  typedef struct packed {
    logic        valid;
    logic [5:0]  index;
    logic [31:0] value;
  } write_t;
endpackage
