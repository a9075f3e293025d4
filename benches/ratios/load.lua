-- For wrk: sends the requests of a file in turn. Each line is method, path and body, with tabs.
local requests, sent = {}, 0

function init(arguments)
  for line in io.lines(arguments[1]) do
    local method, path, body = line:match('^(%u+)\t([^\t]+)\t(.*)$')
    requests[#requests + 1] = wrk.format(method, path, nil, body ~= '' and body or nil)
  end
  math.randomseed(os.time())
  sent = math.random(#requests)
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  io.write(string.format('result %d %d %d %d\n', summary.requests, summary.duration,
    latency:percentile(99), failed))
end
